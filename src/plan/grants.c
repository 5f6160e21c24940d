/* What the policy grants: files, folders, sockets and a workspace of the user's choosing. */
#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"
#include "plan/system.h"
#include "policy/load.h"

enum {
    MAX_SPREAD_ENTRIES = 1000
};

typedef enum {
    GRANT_READ,
    GRANT_WRITE,
    GRANT_SOCKET
} GrantKind;

static void claim(Planner *planner, const char *path)
{
    AUTO_RESOLVED Resolved area = {0};
    Error ignored; /* plan_grants meets the same fault, and reports it with the grant's origin. */

    if (resolve_path(planner->territory, path, &area, &ignored) == 0)
        strlist_add_once(&planner->plan->territory.writable, area.real);
}

int plan_territory(Planner *planner, Error *err)
{
    const FilesystemPolicy *files = &planner->policy->filesystem;
    AUTO_RESOLVED Resolved store = {0};

    if (resolve_path(planner->territory, planner->policy->store, &store, err) < 0) {
        error_wrap(err, "cannot use the store at %s", planner->policy->store);
        return error_mend(err, "choose a folder that you can write with --store");
    }
    planner->plan->territory.store = xstrdup(store.real);
    if (territory_check(&planner->plan->territory, err) < 0)
        return -1;
    for (size_t i = 0; i < files->write.count; i++)
        claim(planner, files->write.items[i].source);
    if (files->workspace)
        claim(planner, files->workspace);
    return 0;
}

static int check_source(const Resolved *source, GrantKind kind, Error *err)
{
    mode_t mode = source->status.st_mode;
    bool is_readable_sys = kind == GRANT_READ && path_is_within(source->real, "/sys");

    if ((system_is_kernel_tree(source->real) && !is_readable_sys) || S_ISCHR(mode) ||
        S_ISBLK(mode)) {
        error_set(err, EPERM, "%s is part of the kernel's interface, and cannot be granted",
                  source->real);
        return error_mend(err, "the sandbox has its own /proc and /dev; /sys can only be read");
    }
    if (kind == GRANT_SOCKET && !S_ISSOCK(mode) && !S_ISDIR(mode)) {
        error_set(err, ENOTSOCK, "%s is neither a socket nor a folder", source->real);
        return error_mend(err, "grant a file with --read or --write");
    }
    return 0;
}

/* Guards go by path. A bind mount on the host can give the folders above them a second one. */
static int check_not_alias(const Resolved *source, const char *guarded, Error *err)
{
    for (size_t end = 1; guarded[end - 1]; end++) {
        AUTO_FREE char *folder =
            guarded[end] == '/' || !guarded[end] || end == 1 ? xstrndup(guarded, end) : NULL;
        struct stat status;

        if (!folder || path_is_within(guarded, source->real) || lstat(folder, &status) < 0 ||
            status.st_dev != source->status.st_dev || status.st_ino != source->status.st_ino)
            continue;
        error_set(err, EPERM, "it is another name for %s, under which the guards would not hold",
                  folder);
        return error_mend(err, "grant %s itself", folder);
    }
    return 0;
}

static void put_grant(Planner *planner, Mount *mount)
{
    const Mount *earlier = mounts_at(planner->mounts, mount->target);

    if (earlier && earlier->role == ROLE_GRANT && mount_is_host_bind(earlier) &&
        text_equal(earlier->source, mount->source)) {
        mount->writable |= earlier->writable;
        mount->opens_sockets |= earlier->opens_sockets;
        mount->is_implied &= earlier->is_implied;
    }
    mounts_put(planner->mounts, mount);
}

/* Grants what a folder holds, one entry at a time, where the folder itself must stay the sandbox's.
 */
static int spread(Planner *planner, const Mount *grant, const char *folder,
                  const char *const *left_out, Error *err)
{
    AUTO_STRLIST StrList names = {0};

    if (dir_list(AT_FDCWD, folder, MAX_SPREAD_ENTRIES, &names, err) < 0)
        return error_mend(err, "grant the folders in it that the server needs");
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = path_join(folder, names.items[i]);
        AUTO_RESOLVED Resolved entry = {0};
        Error ignored;

        if (text_is_one_of(names.items[i], left_out) || text_equal(path, planner->plan->home) ||
            resolve_path(planner->territory, path, &entry, &ignored) < 0 || !entry.exists)
            continue;
        if (entry.links.count) { /* As in any granted folder, a link grants nothing. */
            if (!mounts_at(planner->mounts, path))
                mounts_put(planner->mounts, &(Mount){.kind = MOUNT_LINK,
                                                     .role = ROLE_GRANT,
                                                     .target = path,
                                                     .source = entry.links.items[0].content});
            continue;
        }

        Mount mount = mount_of(&entry, ROLE_GRANT, grant->why);

        mount.writable = grant->writable;
        mount.opens_sockets = grant->opens_sockets;
        mount.is_implied = true;
        if (!mount.is_folder && !mount.writable)
            mount.inode = 0; /* Clients rewrite their files here just as they start servers. */
        put_grant(planner, &mount);
    }
    return 0;
}

static int grant_root(Planner *planner, const Mount *grant, Error *err)
{
    static const char *const own[] = {"dev", "proc", "run", "sys", "tmp", "workspace", NULL};

    plan_remark(planner->plan, REMARK_NOTE,
                "a grant of / leaves out /dev, /proc, /run, /sys, /tmp and /workspace");
    return spread(planner, grant, "/", own, err);
}

/* Under a read-only home a server could not even start, since npx and uvx write there. So it keeps
 * its own, with its own caches, and the rest of the user's shows through. */
static int grant_home(Planner *planner, const Mount *grant, Error *err)
{
    static const char *const caches[] = {".cache", ".npm", NULL};
    const char *home = planner->home;
    Mounts *mounts = planner->mounts;
    const Mount *own = mounts_at(mounts, home);
    AUTO_RESOLVED Resolved real = {0};

    if (!own || own->role != ROLE_STATE)
        return 0;
    if (resolve_path(planner->territory, home, &real, err) < 0)
        return -1;
    if (!real.exists)
        return 0;
    if (grant->writable) {
        Mount mount = mount_of(&real, ROLE_GRANT, grant->why);

        mount.writable = true;
        mounts_put(mounts, &mount);
        return 0;
    }
    plan_remark(
        planner->plan, REMARK_NOTE,
        "%s shows what it held at the start; .cache, .npm and new files are the server's own",
        home);
    return spread(planner, grant, home, caches, err);
}

static int grant_in_place(Planner *planner, Mount *mount, Error *err)
{
    const char *path = mount->source;

    if (text_equal(path, "/")) {
        if (grant_root(planner, mount, err) < 0)
            return -1;
    } else if (!text_equal(path, planner->plan->home) || mount->writable) {
        put_grant(planner, mount);
    }
    return path_is_within(planner->home, path) ? grant_home(planner, mount, err) : 0;
}

static int check_target(const Planner *planner, const Mount *mount, Error *err)
{
    const Mount *earlier = mounts_at(planner->mounts, mount->target);

    if (text_equal(mount->target, "/") || system_is_kernel_tree(mount->target)) {
        error_set(err, EINVAL, "nothing can be mounted at %s", mount->target);
        return error_mend(err, "choose another target");
    }
    if (text_equal(mount->source, "/")) {
        error_set(err, EINVAL,
                  "/ cannot be granted at another path, since it holds /proc and /sys");
        return error_mend(err, "grant the folders that the server needs");
    }
    if (earlier && earlier->role == ROLE_GRANT && mount_is_host_bind(earlier) &&
        !text_equal(earlier->source, mount->source)) {
        error_set(err, EEXIST, "%s is already the target of %s (%s)", mount->target,
                  earlier->source, earlier->why);
        return error_mend(err, "choose another target");
    }
    return 0;
}

static int add_grant(Planner *planner, const PathRule *rule, GrantKind kind, Error *err)
{
    AUTO_RESOLVED Resolved source = {0};

    if (resolve_trusted(planner->territory, rule->source, &source, err) < 0 ||
        check_source(&source, kind, err) < 0 || check_not_alias(&source, planner->home, err) < 0 ||
        check_not_alias(&source, planner->territory->store, err) < 0)
        return -1;

    Mount mount = mount_of(&source, ROLE_GRANT, rule->origin);

    mount.writable = kind == GRANT_WRITE;
    mount.opens_sockets = kind == GRANT_SOCKET || S_ISSOCK(source.status.st_mode);
    strlist_add_once(&planner->granted, source.real);
    if (mount.is_folder)
        strlist_add_once(&planner->searched, source.real);
    /* Recording all of the home folder would cast doubt on each of the user's own links for good.
     */
    if (mount.writable && !path_is_within(planner->home, source.real))
        strlist_add_once(&planner->plan->to_remember, source.real);

    /* An engine makes no links, so a container gets the grant where the links would begin. */
    bool skips_links = planner->plan->isolation == ISOLATION_CONTAINER && source.links.count;

    if (!skips_links && (!rule->target || text_equal(rule->target, rule->source))) {
        mounts_add_way(planner->mounts, &source, ROLE_GRANT);
        return grant_in_place(planner, &mount, err);
    }
    mount.target = rule->target ?: rule->source;
    if (check_target(planner, &mount, err) < 0)
        return -1;
    put_grant(planner, &mount);
    return 0;
}

/* Grants at their own path go first, so that a target which collides with one is reported. */
static int add_grants(Planner *planner, bool with_target, Error *err)
{
    const FilesystemPolicy *files = &planner->policy->filesystem;
    const PathRules *lists[] = {[GRANT_READ] = &files->read,
                                [GRANT_WRITE] = &files->write,
                                [GRANT_SOCKET] = &files->sockets};

    for (GrantKind kind = GRANT_READ; kind <= GRANT_SOCKET; kind++) {
        for (size_t i = 0; i < lists[kind]->count; i++) {
            const PathRule *rule = &lists[kind]->items[i];

            if ((rule->target != NULL) == with_target && add_grant(planner, rule, kind, err) < 0)
                return error_wrap(err, "cannot grant %s (%s)", rule->source, rule->origin);
        }
    }
    return 0;
}

static int add_workspace(Planner *planner, Error *err)
{
    PathRule rule = {
        .source = planner->policy->filesystem.workspace,
        .target = (char *)SANDBOX_WORKSPACE,
        .origin = (char *)policy_origin(planner->policy, "filesystem.workspace"),
    };

    if (add_grant(planner, &rule, GRANT_WRITE, err) < 0)
        return -1;
    if (!mounts_at(planner->mounts, SANDBOX_WORKSPACE)->is_folder)
        return error_set(err, ENOTDIR, "it is not a folder");
    return 0;
}

int plan_grants(Planner *planner, Error *err)
{
    const char *workspace = planner->policy->filesystem.workspace;

    if (add_grants(planner, false, err) < 0 || add_grants(planner, true, err) < 0)
        return -1;
    if (workspace && add_workspace(planner, err) < 0)
        return error_wrap(err, "cannot use %s as the workspace", workspace);
    return 0;
}
