/* What the policy hides, and the well-known paths that are guarded inside any grant. */
#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/cover.h"
#include "plan/sensitive.h"
#include "plan/system.h"

enum {
    MAX_GUARDED_ENTRIES = 10000
};

static int hide_for_policy(Planner *planner, const PathRule *rule, const char *host_path,
                           Error *err)
{
    AUTO_RESOLVED Resolved path = {0};

    if (resolve_path(planner->territory, host_path, &path, err) < 0)
        return error_wrap(err, "cannot hide %s (%s)", rule->source, rule->origin);

    const char *link = cover_replaceable_link(planner, &path);

    if (link)
        plan_remark(planner->plan, REMARK_WARNING,
                    "the server can replace the link %s, and so undo the hiding (%s) in later "
                    "runs; hide %s itself",
                    link, rule->origin, path.real);
    if (path.exists)
        return cover_hide(planner, &path, HIDE_ALWAYS, rule->origin, err);
    if (mounts_showing(planner->mounts, path.real))
        plan_remark(planner->plan, REMARK_WARNING,
                    "cannot hide %s (%s), since it does not exist: if it is created while the "
                    "server runs, the server will see it; create it first",
                    rule->source, rule->origin);
    return 0;
}

/* Whether `path`, which `mount` covers, can only mean something that is not the host's. */
static bool is_sandbox_own(const Mount *mount, const char *path)
{
    if (mount && mount->role == ROLE_STATE)
        return text_equal(mount->target, SANDBOX_WORKSPACE) && access(SANDBOX_WORKSPACE, F_OK) < 0;
    return mount && mount->role == ROLE_PRIVATE &&
           (mount->kind != MOUNT_TMPFS || text_equal(mount->target, path));
}

static int hide_named_paths(Planner *planner, Error *err)
{
    const PathRules *rules = &planner->policy->filesystem.hide;

    for (size_t i = 0; i < rules->count; i++) {
        const PathRule *rule = &rules->items[i];
        /* The user may mean the path as the server sees it, below a grant's target. */
        AUTO_FREE char *behind = mounts_host_path(planner->mounts, rule->source);
        const Mount *own = mounts_covering(planner->mounts, rule->source);

        if (is_sandbox_own(own, rule->source)) {
            error_set(err, EINVAL, "cannot hide %s (%s): it is the sandbox's own, not the host's",
                      rule->source, rule->origin);
            return error_mend(err, "remove that rule");
        }
        if (hide_for_policy(planner, rule, rule->source, err) < 0)
            return -1;
        if (behind && !text_equal(behind, rule->source) &&
            hide_for_policy(planner, rule, behind, err) < 0)
            return -1;
    }
    return 0;
}

static bool find_existing(const Planner *planner, const char *path, Resolved *ret)
{
    Error ignored;

    return access(path, F_OK) == 0 && resolve_path(planner->territory, path, ret, &ignored) == 0 &&
           ret->exists;
}

/* Dotfile managers and hook installers fill a guarded folder with links to files elsewhere. */
static void add_links_within(const Planner *planner, StrList *paths)
{
    for (size_t i = 0, count = paths->count; i < count; i++) {
        AUTO_STRLIST StrList names = {0};
        Error ignored; /* Most are absent, or files. */

        (void)dir_list(AT_FDCWD, paths->items[i], MAX_GUARDED_ENTRIES, &names, &ignored);
        for (size_t j = 0; j < names.count; j++) {
            AUTO_FREE char *path = path_join(paths->items[i], names.items[j]);
            AUTO_RESOLVED Resolved target = {0};
            struct stat status;

            if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode) &&
                find_existing(planner, path, &target) && S_ISREG(target.status.st_mode) &&
                !system_covers(target.real))
                strlist_add(paths, path);
        }
    }
}

static int hide_all(Planner *planner, StrList *paths, const char *why, Error *err)
{
    add_links_within(planner, paths);
    strlist_sort(paths);
    for (size_t i = 0; i < paths->count; i++) {
        AUTO_RESOLVED Resolved path = {0};

        /* A planted link named .ssh must not get to hide the system. */
        if (find_existing(planner, paths->items[i], &path) && !path.escape &&
            cover_hide(planner, &path, HIDE_UNLESS_NAMED, why, err) < 0)
            return -1;
    }
    return 0;
}

static void protect_all(Planner *planner, StrList *paths, const char *why)
{
    if (!planner->territory->writable.count)
        return;
    add_links_within(planner, paths);
    strlist_sort(paths); /* A folder goes before the links in it, which it makes safe. */
    for (size_t i = 0; i < paths->count; i++) {
        AUTO_RESOLVED Resolved path = {0};

        if (!find_existing(planner, paths->items[i], &path))
            continue;

        const char *link = cover_replaceable_link(planner, &path);
        const Mount guard = mount_of(&path, ROLE_PROTECTED, why);

        if (link)
            plan_remark(planner->plan, REMARK_WARNING,
                        "cannot keep %s read-only, since the server can replace the link %s",
                        paths->items[i], link);
        cover_protect(planner, &guard);
    }
}

/* A read grant holds also where a writable grant shows the same files under another path. */
static void protect_read_grants(Planner *planner)
{
    for (size_t i = 0, count = planner->mounts->count; i < count; i++) {
        const Mount grant = planner->mounts->items[i];

        if (grant.role == ROLE_GRANT && grant.kind == MOUNT_BIND && !grant.writable &&
            !grant.is_implied && !grant.opens_sockets)
            cover_protect(planner, &grant);
    }
}

static void note_unguarded(Planner *planner, const StrList *absent)
{
    for (size_t i = 0; i < absent->count; i++)
        if (cover_is_writable(planner, absent->items[i]))
            strlist_add_once(&planner->plan->unguarded, absent->items[i]);
    if (planner->plan->unguarded.count)
        plan_remark(planner->plan, REMARK_NOTE,
                    "only files that exist can be kept read-only: the server can create a new "
                    ".mcp.json or .git in a writable grant, which is reported");
}

/* A server that can write a folder can flood it, so that the next run's search stops short. */
static int judge_short_search(Planner *planner, const char *folder, Error *err)
{
    AUTO_FREE char *area = territory_around(planner->territory, folder);

    if (area && !planner->policy->allow_unsafe) {
        error_set(err, E2BIG,
                  "%s is too large to search whole for credentials and start-up files, and a "
                  "server could have made it so",
                  folder);
        return error_mend(err, "grant less, or add --allow-unsafe");
    }
    plan_remark(planner->plan, area ? REMARK_UNSAFE : REMARK_WARNING,
                "%s is too large to search whole for credentials and start-up files: "
                "grant less, or name them with --hide and --read",
                folder);
    return 0;
}

static int search_grants(Planner *planner, Sensitive *found, Error *err)
{
    for (size_t i = 0; i < planner->searched.count; i++) {
        const char *folder = planner->searched.items[i];

        if (!sensitive_search(folder, found) && judge_short_search(planner, folder, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < found->redirects.count; i++) {
        if (cover_is_writable(planner, found->redirects.items[i])) {
            error_set(err, EPERM,
                      "%s redirects a repository's config and hooks, and git does not put it "
                      "there: a server may have",
                      found->redirects.items[i]);
            return error_mend(err, "remove it before you use git in that repository");
        }
    }
    for (size_t i = 0; i < found->locked.count; i++) {
        if (strlist_has(&planner->granted, found->locked.items[i])) {
            error_set(err, EACCES, "cannot search the grant %s for credentials",
                      found->locked.items[i]);
            return error_mend(err, "make it readable with 'chmod u+rx'");
        }
    }
    for (size_t i = 0; i < found->sockets.count; i++)
        strlist_add(&planner->sockets, found->sockets.items[i]);
    return 0;
}

static bool shows_user_files(const Planner *planner)
{
    for (size_t i = 0; i < planner->mounts->count; i++)
        if (planner->mounts->items[i].role == ROLE_GRANT ||
            planner->mounts->items[i].role == ROLE_PROGRAM)
            return true;
    return false;
}

int plan_guards(Planner *planner, Error *err)
{
    __attribute__((cleanup(sensitive_clear))) Sensitive found = {0};

    if (hide_named_paths(planner, err) < 0)
        return -1;
    if (!shows_user_files(planner))
        return 0;
    sensitive_add_known(planner->home, &found);
    if (search_grants(planner, &found, err) < 0 ||
        hide_all(planner, &found.credentials, "credentials", err) < 0 ||
        hide_all(planner, &found.locked, "unreadable, so it could not be searched", err) < 0)
        return -1;
    protect_read_grants(planner);
    protect_all(planner, &found.runnable, "the host runs what it says");
    protect_all(planner, &planner->trusted, "later runs depend on it");
    note_unguarded(planner, &found.absent);
    return 0;
}
