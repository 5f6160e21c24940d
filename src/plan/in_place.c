/* For the back ends that leave the server in the host's own file tree.
 *
 * The steps before have planned a tree of the sandbox's own. This turns it into rights on the
 * host's paths: afterwards each mount stands at its source, and the innermost one around a path
 * says what the server may do there. Init enforces that; see init/access.h. */
#include <inttypes.h>
#include <mntent.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/init_protocol.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "plan/planner.h"

/* A server can tell that these exist, and common libraries then insist on reading them. */
static const char *const HARMLESS[] = {
    "/etc/apache2/mime.types", "/etc/debian_version", "/etc/fonts",    "/etc/httpd/mime.types",
    "/etc/lsb-release",        "/etc/mime.types",     "/etc/timezone",
};

static bool is_workspace(const Mount *mount)
{
    return mount && mount->kind == MOUNT_BIND && text_equal(mount->target, SANDBOX_WORKSPACE);
}

static bool is_own_home(const Plan *plan, const Mount *mount)
{
    return mount && mount->role == ROLE_STATE && text_equal(mount->target, plan->home);
}

static void refuse_target(Plan *plan, const Mount *mount)
{
    Error why;

    error_set(&why, ENOTSUP, "it cannot show %s at another path, %s (%s)", mount->source,
              mount->target, mount->why);
    error_mend(&why, "grant it without a target");
    plan_obstruct(plan, &why);
}

/* Where two mounts show one path, the server gets what either gives, unless one is a guard. */
static void put_rights(Mounts *rights, Mount mount)
{
    const Mount *earlier = mounts_at(rights, mount.target);

    if (earlier && mount.kind != MOUNT_MASK &&
        (earlier->kind == MOUNT_MASK || earlier->role == ROLE_PROTECTED))
        return;
    if (earlier && mount.kind != MOUNT_MASK && mount.role != ROLE_PROTECTED) {
        if (earlier->writable && !mount.opens_sockets)
            return;
        mount.writable |= earlier->writable;
        mount.opens_sockets |= earlier->opens_sockets;
    }
    mounts_put(rights, &mount);
}

static void put_at_source(Mounts *rights, Mount mount)
{
    mount.target = mount.source;
    mount.kind = mount.kind == MOUNT_COPY ? MOUNT_BIND : mount.kind;
    put_rights(rights, mount);
}

static bool is_hidden(const Policy *policy, const char *path)
{
    for (size_t i = 0; i < policy->filesystem.hide.count; i++)
        if (path_is_within(path, policy->filesystem.hide.items[i].source) ||
            path_is_within(policy->filesystem.hide.items[i].source, path))
            return true;
    return false;
}

/* No file can be written for the sandbox, so it reads the host's, if anyone may. */
static void put_hosts_own(const Planner *planner, Mounts *rights, const char *path)
{
    AUTO_RESOLVED Resolved file = {0};
    Error ignored;

    if (!is_hidden(planner->policy, path) &&
        resolve_path(planner->territory, path, &file, &ignored) == 0 && file.exists &&
        !file.escape && (file.status.st_mode & S_IROTH))
        put_rights(rights, mount_of(&file, ROLE_SYSTEM, "the system"));
}

static bool is_granted(const Planner *planner, const char *path)
{
    for (size_t i = 0; i < planner->granted.count; i++)
        if (path_is_within(path, planner->granted.items[i]))
            return true;
    return false;
}

static void put_closed(Mounts *rights, const char *path, const char *why)
{
    put_rights(rights, (Mount){.kind = MOUNT_MASK,
                               .role = ROLE_HIDDEN,
                               .target = (char *)path,
                               .source = (char *)path,
                               .why = (char *)why,
                               .is_folder = true});
}

static void translate(const Planner *planner, const Mount *mount, Mounts *rights)
{
    bool is_moved = mount->kind == MOUNT_BIND && !text_equal(mount->source, mount->target);
    bool is_own = mount->is_folder && (mount->role == ROLE_STATE || mount->role == ROLE_PRIVATE);
    const Mount *holder = mounts_holder(planner->mounts, mount->target);

    if (is_moved && mount->role == ROLE_GRANT && !is_workspace(mount))
        refuse_target(planner->plan, mount);
    /* What a folder of the sandbox's own would have covered has no guards, so it stays closed. */
    if (mount_is_host_bind(holder) && is_own && (is_moved || mount->kind != MOUNT_BIND))
        put_closed(rights, mount->target, "but for its entries that are listed here");
    if (mount->kind == MOUNT_TEXT)
        put_hosts_own(planner, rights, mount->target);
    else if (mount->role != ROLE_ANCHOR &&
             (mount->kind == MOUNT_BIND || mount->kind == MOUNT_COPY || mount->kind == MOUNT_MASK))
        put_at_source(rights, *mount);
}

/* What was shown only to be readable must not make part of a writable grant read-only. */
static void drop_inferred(Mounts *rights)
{
    for (size_t i = rights->count; i-- > 0;) {
        const Mount *mount = &rights->items[i];
        const Mount *holder = mounts_holder(rights, mount->target);

        if ((mount->role == ROLE_SYSTEM || mount->role == ROLE_PROGRAM || mount->is_implied) &&
            !mount->writable && !mount->opens_sockets && mount_is_host_bind(holder))
            mounts_remove(rights, i);
    }
}

/* A grant can hold a /dev or a /proc, as a chroot's folder does. Landlock would let the server use
 * the terminals and disks there, which a mount of the grant would not. */
static int close_kernel_trees(Mounts *rights, Error *err)
{
    static const char *const types[] = {"devpts", "devtmpfs", "proc", NULL};
    FILE *table = setmntent("/proc/self/mounts", "re");

    if (!table)
        return error_errno(err, "cannot read /proc/self/mounts");
    for (const struct mntent *entry = NULL; (entry = getmntent(table));)
        if (text_is_one_of(entry->mnt_type, types) &&
            mount_is_host_bind(mounts_holder(rights, entry->mnt_dir)))
            put_closed(rights, entry->mnt_dir, "part of the kernel's interface");
    endmntent(table);
    return 0;
}

/* So that ~/.config/tool is where the tool looks for it. The store makes the links. */
static void link_into_home(const Planner *planner, Mounts *rights)
{
    for (size_t i = 0; i < planner->mounts->count; i++) {
        const Mount *mount = &planner->mounts->items[i];
        const Mount *home = mounts_holder(planner->mounts, mount->target);

        if (!is_own_home(planner->plan, home) ||
            (mount->kind != MOUNT_LINK && !mount_is_host_bind(mount)))
            continue;

        AUTO_FREE char *place = path_join(home->source, path_below(mount->target, home->target));

        mounts_put(rights, &(Mount){.kind = MOUNT_LINK,
                                    .role = mount->role,
                                    .target = place,
                                    .source = mount->target});
    }
}

static void put_device(Mounts *rights, const char *path, bool is_private)
{
    struct stat host = {0};

    if (lstat(path, &host) < 0 && !is_private)
        return;
    mounts_put(rights,
               &(Mount){.kind = text_equal(path, "/dev/shm") ? MOUNT_TMPFS : MOUNT_DEV,
                        .role = ROLE_PRIVATE,
                        .target = (char *)path,
                        .why = (char *)(is_private ? "made by firejail" : "a harmless device"),
                        .is_folder = is_private,
                        .writable = text_equal(path, "/dev/shm"),
                        .device = is_private ? host.st_dev : 0,
                        .inode = is_private ? host.st_ino : 0});
}

static void put_devices(const Plan *plan, Mounts *rights)
{
    static const char *const nodes[] = {"/dev/full",    "/dev/null", "/dev/random",
                                        "/dev/urandom", "/dev/zero", "/dev/tty"};

    for (size_t i = 0; i < ARRAY_LEN(nodes); i++)
        put_device(rights, nodes[i], false);
    if (plan->isolation == ISOLATION_FIREJAIL) {
        put_device(rights, "/dev/pts", true);
        put_device(rights, "/dev/shm", true);
    }
}

/* In the store, which no grant reaches. The name is short, since a socket's path has 107 bytes. */
static void put_scratch(Plan *plan, Mounts *rights)
{
    static const char *const names[] = {SCRATCH_TMP, SCRATCH_SHM};

    plan->scratch = xasprintf("%s/tmp/%s", plan->territory.store, random_hex(8).text);
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO_FREE char *path = path_join(plan->scratch, names[i]);

        mounts_put(rights, &(Mount){.kind = MOUNT_BIND,
                                    .role = ROLE_PRIVATE,
                                    .target = path,
                                    .source = path,
                                    .why = (char *)"gone with this run",
                                    .is_folder = true,
                                    .writable = true});
    }
}

static void set_default(Plan *plan, const char *name, const char *value)
{
    const Variable *variable = variables_find(&plan->env, name);

    if (!variable || text_equal(variable->origin, "default"))
        variables_set(&plan->env, name, value, "default");
}

static void move_out_of_workspace(const Mounts *mounts, char **path)
{
    const Mount *mount = mounts_covering(mounts, *path);

    if (!is_workspace(mount))
        return;

    char *on_host = path_join(mount->source, path_below(*path, mount->target));

    free(*path);
    *path = on_host;
}

static void move_command(Plan *plan)
{
    move_out_of_workspace(&plan->mounts, &plan->cwd);
    if (access(plan->executable, F_OK) < 0) {
        move_out_of_workspace(&plan->mounts, &plan->executable);
        free(plan->argv.items[0]);
        plan->argv.items[0] = xstrdup(plan->executable);
    }
}

static bool means_workspace(const Planner *planner, const char *word)
{
    const Mount *workspace = mounts_at(planner->mounts, SANDBOX_WORKSPACE);

    return path_is_within(word, SANDBOX_WORKSPACE) && !path_is_within(word, workspace->source) &&
           !path_is_within(word, planner->territory->store) && !is_granted(planner, word);
}

static void point_to_own_folders(const Planner *planner)
{
    Plan *plan = planner->plan;
    const Mount *home = mounts_at(&plan->mounts, plan->home);
    const Mount *workspace = mounts_at(&plan->mounts, SANDBOX_WORKSPACE);
    AUTO_FREE char *tmp = path_join(plan->scratch, SCRATCH_TMP);

    set_default(plan, "TMPDIR", tmp);
    if (is_own_home(plan, home))
        set_default(plan, "HOME", home->source);
    if (is_own_home(plan, home) && text_equal(plan->cwd, plan->home) && !planner->needs_cwd) {
        free(plan->cwd);
        plan->cwd = xstrdup(home->source);
    }
    if (!is_workspace(workspace))
        return;
    set_default(plan, "MCPCAGE_WORKSPACE", workspace->source);
    for (size_t i = 0; i < plan->env.count; i++)
        if (means_workspace(planner, plan->env.items[i].value))
            move_out_of_workspace(&plan->mounts, &plan->env.items[i].value);
    for (size_t i = 1; i < plan->argv.count; i++)
        if (means_workspace(planner, plan->argv.items[i]))
            plan_remark(plan, REMARK_WARNING,
                        "an argument names %s, which only bubblewrap can make: the workspace is %s",
                        SANDBOX_WORKSPACE, workspace->source);
}

static int confine_in_place(Planner *planner, Error *err)
{
    Plan *plan = planner->plan;
    __attribute__((cleanup(mounts_clear))) Mounts rights = {0};

    for (size_t i = 0; i < plan->mounts.count; i++)
        translate(planner, &plan->mounts.items[i], &rights);
    for (size_t i = 0; i < ARRAY_LEN(HARMLESS); i++)
        put_hosts_own(planner, &rights, HARMLESS[i]);
    drop_inferred(&rights);
    if (close_kernel_trees(&rights, err) < 0)
        return -1;
    link_into_home(planner, &rights);
    put_devices(plan, &rights);
    put_scratch(plan, &rights);
    point_to_own_folders(planner);
    move_command(plan);
    mounts_sort(&rights);
    mounts_clear(&plan->mounts);
    plan->mounts = rights;
    rights = (Mounts){0};
    return 0;
}

/* As the bare command would run, but for its environment. */
static void leave_unconfined(const Planner *planner)
{
    Plan *plan = planner->plan;

    if (!planner->policy->cwd || text_equal(planner->policy->cwd, SANDBOX_WORKSPACE)) {
        free(plan->cwd);
        plan->cwd = xstrdup(planner->caller_cwd ?: "/");
    }
    set_default(plan, "HOME", planner->policy->home);
    plan->seccomp.description = xstrdup("not used");
    move_command(plan);
    /* Those of the server's own folders that a variable points to must still be made. */
    for (size_t i = plan->mounts.count; i-- > 0;) {
        const Mount *mount = &plan->mounts.items[i];

        if (mount->role != ROLE_STATE || !text_equal(mount->source, mount->target))
            mounts_remove(&plan->mounts, i);
    }
}

int plan_in_place(Planner *planner, Error *err)
{
    if (plan_has_own_tree(planner->plan))
        return 0;
    if (planner->plan->isolation == ISOLATION_NONE)
        leave_unconfined(planner);
    else if (confine_in_place(planner, err) < 0)
        return -1;
    plan_judge_reach(planner->plan);
    return 0;
}
