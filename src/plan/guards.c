/* What the policy hides, and the well-known paths that are guarded inside any grant. */
#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/cover.h"
#include "plan/locks.h"
#include "plan/oauth.h"
#include "plan/sensitive.h"
#include "plan/system.h"

enum {
    MAX_GUARDED_ENTRIES = 10000,      /* Of one guarded folder. */
    MAX_ALL_GUARDED_ENTRIES = 100000, /* Planted links can name one such folder many times. */
    MAX_LINK_WARNINGS = 16,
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

/* These come into view after the guards, and are no host's files to them. */
static bool is_own_in_store(const Planner *planner, const char *path)
{
    const Policy *policy = planner->policy;
    AUTO_FREE char *own = xasprintf("%s/servers/%s", policy->store, policy->name);
    const char *below = path_below(path, own) ?: "";
    AUTO_FREE char *top = xstrndup(below, strcspn(below, "/"));
    bool is_own =
        text_is_one_of(top, (const char *const[]){"home", "workspace", OAUTH_FOLDER, NULL});

    for (size_t i = 0; i < policy->package.read.count; i++)
        is_own |= path_is_within(path, policy->package.read.items[i]);
    return is_own;
}

static int hide_named_paths(Planner *planner, Error *err)
{
    const PathRules *rules = &planner->policy->filesystem.hide;

    for (size_t i = 0; i < rules->count; i++) {
        const PathRule *rule = &rules->items[i];
        /* The user may mean the path as the server sees it, below a grant's target. */
        AUTO_FREE char *behind = mounts_host_path(planner->mounts, rule->source);
        const Mount *own = mounts_covering(planner->mounts, rule->source);

        if (is_sandbox_own(own, rule->source) || is_own_in_store(planner, rule->source)) {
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

static int add_links_in(Planner *planner, const char *folder, StrList *paths, size_t *seen,
                        Error *err)
{
    AUTO_STRLIST StrList names = {0};

    /* Most are absent, or files. Only a fault of the host's own counts. */
    if (dir_list(AT_FDCWD, folder, MAX_GUARDED_ENTRIES, &names, err) < 0 &&
        (err->code == EMFILE || err->code == ENFILE || err->code == ENOMEM || err->code == EIO))
        return -1;
    *seen += names.count;
    if (*seen > MAX_ALL_GUARDED_ENTRIES) {
        error_set(err, E2BIG, "the folders to guard, such as %s, hold more than %d entries", folder,
                  MAX_ALL_GUARDED_ENTRIES);
        return error_mend(err, "grant fewer or smaller folders");
    }
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = path_join(folder, names.items[i]);
        AUTO_RESOLVED Resolved target = {0};
        struct stat status;

        if (lstat(path, &status) < 0 || !S_ISLNK(status.st_mode))
            continue;

        int exists = locks_find(planner, path, &target, err);

        if (exists < 0)
            return -1;
        if (exists && S_ISREG(target.status.st_mode) && !system_covers(target.real))
            strlist_add(paths, path);
    }
    return 0;
}

/* Dotfile managers and hook installers fill a guarded folder with links to files elsewhere.
 * Afterwards, a folder goes before the links in it, which it makes safe. */
static int add_links_within(Planner *planner, StrList *paths, Error *err)
{
    size_t seen = 0;

    strlist_sort_unique(paths);
    for (size_t i = 0, count = paths->count; i < count; i++)
        if (add_links_in(planner, paths->items[i], paths, &seen, err) < 0)
            return -1;
    strlist_sort(paths);
    return 0;
}

/* Stops a flood early, long before plan_layout would. */
static int check_added(const Planner *planner, size_t before, Error *err)
{
    size_t now = planner->mounts->count;

    return layout_check_count(now > before ? now - before : 0, err);
}

static int hide_locked_folders(Planner *planner, StrList *folders, Error *err)
{
    size_t before = planner->mounts->count;

    strlist_sort_unique(folders);
    for (size_t i = 0; i < folders->count; i++)
        if (locks_hide(planner, folders->items[i], err) < 0 ||
            check_added(planner, before, err) < 0)
            return -1;
    return 0;
}

/* A link that a server may have planted gets to hide a part of a grant, and not the system or a
 * program. More likely it is a dotfile manager's, in a folder that was once granted. */
static bool may_hide(const Planner *planner, const Resolved *path)
{
    const Mount *mount = path->escape ? mounts_showing(planner->mounts, path->real) : NULL;

    return !path->escape || (mount && mount->role == ROLE_GRANT && !system_covers(path->real));
}

static int hide_all(Planner *planner, const StrList *paths, const char *why, Error *err)
{
    size_t before = planner->mounts->count;

    for (size_t i = 0; i < paths->count; i++) {
        AUTO_RESOLVED Resolved path = {0};
        int exists = locks_find(planner, paths->items[i], &path, err);

        if (exists < 0 || check_added(planner, before, err) < 0)
            return -1;
        if (exists && may_hide(planner, &path) &&
            cover_hide(planner, &path, HIDE_UNLESS_NAMED, why, err) < 0)
            return -1;
    }
    return 0;
}

static int protect_all(Planner *planner, StrList *paths, const char *why, Error *err)
{
    size_t before = planner->mounts->count;
    size_t replaceable = 0;

    if (!planner->territory->writable.count)
        return 0;
    if (add_links_within(planner, paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths->count; i++) {
        AUTO_RESOLVED Resolved path = {0};
        int exists = locks_find(planner, paths->items[i], &path, err);

        if (exists < 0 || check_added(planner, before, err) < 0)
            return -1;
        if (!exists)
            continue;

        const char *link = cover_replaceable_link(planner, &path);
        const Mount guard = mount_of(&path, ROLE_PROTECTED, why);

        if (link && replaceable++ < MAX_LINK_WARNINGS)
            plan_remark(planner->plan, REMARK_WARNING,
                        "cannot keep %s read-only, since the server can replace the link %s",
                        paths->items[i], link);
        cover_protect(planner, &guard);
    }
    if (replaceable > MAX_LINK_WARNINGS)
        plan_remark(planner->plan, REMARK_WARNING, "the same holds for %zu more paths",
                    replaceable - MAX_LINK_WARNINGS);
    return 0;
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

static void note_unguarded(Planner *planner, StrList *absent)
{
    strlist_sort_unique(absent);
    for (size_t i = 0; i < absent->count; i++)
        if (cover_is_writable(planner, absent->items[i]))
            strlist_add(&planner->plan->unguarded, absent->items[i]);
    if (planner->plan->unguarded.count)
        plan_remark(planner->plan, REMARK_NOTE,
                    "only files that exist can be kept read-only: the server can create a new "
                    ".mcp.json or .git in a writable grant, which is reported");
}

/* A server that can write a folder can flood it, so that the next run's search stops short. */
static int judge_short_search(Planner *planner, const char *folder, const Error *failure,
                              Error *err)
{
    AUTO_FREE char *area = territory_around(planner->territory, folder);

    if (failure->code && failure->code != ENAMETOOLONG) {
        *err = *failure;
        error_wrap(err, "cannot search %s whole for credentials and start-up files", folder);
        if (area && !planner->policy->allow_unsafe)
            return error_mend(err, "mend or unmount that folder, or grant less");
        plan_remark(planner->plan, area ? REMARK_UNSAFE : REMARK_WARNING, "%s", err->message);
        return 0;
    }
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

        if (!sensitive_search(folder, &planner->searched, found) &&
            judge_short_search(planner, folder, &found->failure, err) < 0)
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
    return system_covers(planner->home);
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
        hide_locked_folders(planner, &found.locked, err) < 0 ||
        add_links_within(planner, &found.credentials, err) < 0 ||
        hide_all(planner, &found.credentials, "credentials", err) < 0 ||
        hide_all(planner, &found.processes, "the host's processes", err) < 0)
        return -1;
    protect_read_grants(planner);
    if (protect_all(planner, &found.runnable, "the host runs what it says", err) < 0 ||
        protect_all(planner, &planner->trusted, "later runs depend on it", err) < 0)
        return -1;
    note_unguarded(planner, &found.absent);
    return 0;
}
