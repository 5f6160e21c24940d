/* Hiding and protecting paths that lie inside what is shown.
 *
 * A guard names a path on the host, and is applied wherever a mount shows that path. It is a mount
 * itself, so it needs something to stand on: for a path that does not exist there is no guard,
 * since a placeholder would change the user's folder. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"
#include "plan/sensitive.h"

typedef enum {
    HIDE_UNLESS_NAMED, /* A well-known credential: a grant of it, or of a part of it, wins. */
    HIDE_ALWAYS,       /* The policy says so: grants in it are dropped. */
    HIDE_OWN,          /* mcpcage's own: a grant in it is an error. */
} Strength;

static bool is_writable(const Planner *planner, const char *path)
{
    for (size_t i = 0; i < planner->mounts->count; i++) {
        const Mount *mount = &planner->mounts->items[i];
        AUTO_FREE char *place = mount->writable ? mount_place_of(mount, path) : NULL;

        if (place && mounts_covering(planner->mounts, place) == mount)
            return true;
    }
    return false;
}

/* The first link on the way that the server could swap for something else, or NULL. */
static const char *replaceable_link(const Planner *planner, const Resolved *path)
{
    for (size_t i = 0; i < path->links.count; i++)
        if (is_writable(planner, path->links.items[i].path))
            return path->links.items[i].path;
    return NULL;
}

/* Puts `guard` at each place where a mount shows its source from further up. */
static void cover(Planner *planner, Mount guard)
{
    Mounts *mounts = planner->mounts;

    for (size_t i = 0, count = mounts->count; i < count; i++) {
        const Mount *mount = &mounts->items[i];
        AUTO_FREE char *place = mount_place_of(mount, guard.source);

        if (!place || (guard.role == ROLE_PROTECTED && !mount->writable))
            continue;
        if (mounts_covering(mounts, place) != mount)
            continue;
        if (text_equal(place, mount->target) && !mount->is_implied)
            continue; /* Granted by name. */
        guard.target = place;
        mounts_put(mounts, &guard);
    }
}

static int drop_mounts_within(Planner *planner, const char *path, Strength strength,
                              const char *why, Error *err)
{
    for (size_t i = planner->mounts->count; i-- > 0;) {
        const Mount *mount = &planner->mounts->items[i];
        bool is_named = mount->role == ROLE_GRANT && !mount->is_implied;

        if ((!mount_is_host_bind(mount) && mount->kind != MOUNT_COPY) ||
            mount->role == ROLE_PRIVATE || !path_is_within(mount->source, path) ||
            (is_named && strength == HIDE_UNLESS_NAMED))
            continue;
        if (is_named && strength == HIDE_OWN) {
            error_set(err, EPERM, "cannot grant %s (%s): it is part of %s", mount->source,
                      mount->why, why);
            return error_mend(err, "move what the server needs out of %s", path);
        }
        if (is_named || mount->role == ROLE_PROGRAM)
            plan_remark(planner->plan, REMARK_WARNING,
                        "%s (%s) is not shown, since %s is hidden (%s)", mount->source, mount->why,
                        path, why);
        mounts_remove(planner->mounts, i);
    }
    return 0;
}

static int hide(Planner *planner, const Resolved *path, Strength strength, const char *why,
                Error *err)
{
    Mount mask = mount_of(path, ROLE_HIDDEN, why);

    if (drop_mounts_within(planner, path->real, strength, why, err) < 0)
        return -1;
    mask.kind = MOUNT_MASK;
    cover(planner, mask);
    return 0;
}

static int hide_for_policy(Planner *planner, const PathRule *rule, const char *host_path,
                           Error *err)
{
    AUTO_RESOLVED Resolved path = {0};

    if (resolve_path(planner->territory, host_path, &path, err) < 0)
        return error_wrap(err, "cannot hide %s (%s)", rule->source, rule->origin);

    const char *link = replaceable_link(planner, &path);

    if (link)
        plan_remark(planner->plan, REMARK_WARNING,
                    "the server can replace the link %s, and so undo the hiding (%s) in later "
                    "runs; hide %s itself",
                    link, rule->origin, path.real);
    if (path.exists)
        return hide(planner, &path, HIDE_ALWAYS, rule->origin, err);
    if (mounts_showing(planner->mounts, path.real))
        plan_remark(planner->plan, REMARK_WARNING,
                    "cannot hide %s (%s), since it does not exist: if it is created while the "
                    "server runs, the server will see it; create it first",
                    rule->source, rule->origin);
    return 0;
}

static int hide_named_paths(Planner *planner, Error *err)
{
    const PathRules *rules = &planner->policy->filesystem.hide;

    for (size_t i = 0; i < rules->count; i++) {
        const PathRule *rule = &rules->items[i];
        /* The user may mean the path as the server sees it, below a grant's target. */
        AUTO_FREE char *behind = mounts_host_path(planner->mounts, rule->source);
        const Mount *own = mounts_covering(planner->mounts, rule->source);

        if (own && own->role == ROLE_PRIVATE &&
            (own->kind != MOUNT_TMPFS || text_equal(own->target, rule->source))) {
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

/* A folder that does not exist yet is made at the start where it must not be left to the server. */
static int hide_own(Planner *planner, const char *own_path, bool will_exist, const char *why,
                    Error *err)
{
    AUTO_RESOLVED Resolved path = {0};

    if (!own_path)
        return 0;
    if (resolve_path(planner->territory, own_path, &path, err) < 0) {
        /* Out of the caller's reach, unless a server has locked the way to it. */
        AUTO_FREE char *area = territory_around(planner->territory, own_path);

        return area ? error_wrap(err, "cannot hide %s", why) : 0;
    }

    const char *link = replaceable_link(planner, &path);

    if (link && !planner->policy->allow_unsafe) {
        error_set(err, EPERM,
                  "the way to %s goes through the link %s, which the server could replace", why,
                  link);
        return error_mend(err, "grant less than the folder of that link, or add --allow-unsafe");
    }
    if (link)
        plan_remark(planner->plan, REMARK_UNSAFE, "the server can replace %s, the link to %s", link,
                    why);
    if (!path.exists) {
        if (!(will_exist ? mounts_showing(planner->mounts, path.real) != NULL
                         : is_writable(planner, path.real)))
            return 0;
        strlist_add_once(&planner->plan->own_folders, path.real);
        path.status.st_mode = S_IFDIR;
    }
    return hide(planner, &path, HIDE_OWN, why, err);
}

static int hide_own_files(Planner *planner, Error *err)
{
    const Policy *policy = planner->policy;

    if (hide_own(planner, policy->store, true, "mcpcage's store", err) < 0 ||
        hide_own(planner, policy->default_store, false, "mcpcage's store", err) < 0 ||
        hide_own(planner, policy->config_folder, false, "mcpcage's config", err) < 0)
        return -1;
    return hide_own(planner, policy->config_file, false, "mcpcage's config", err);
}

static bool find_existing(const Planner *planner, const char *path, Resolved *ret)
{
    Error ignored;

    return access(path, F_OK) == 0 && resolve_path(planner->territory, path, ret, &ignored) == 0 &&
           ret->exists;
}

static int hide_all(Planner *planner, StrList *paths, const char *why, Error *err)
{
    strlist_sort(paths);
    for (size_t i = 0; i < paths->count; i++) {
        AUTO_RESOLVED Resolved path = {0};

        /* A planted link named .ssh must not get to hide the system. */
        if (find_existing(planner, paths->items[i], &path) && !path.escape &&
            hide(planner, &path, HIDE_UNLESS_NAMED, why, err) < 0)
            return -1;
    }
    return 0;
}

static void protect_all(Planner *planner, StrList *paths, const char *why)
{
    strlist_sort(paths);
    for (size_t i = 0; i < paths->count; i++) {
        AUTO_RESOLVED Resolved path = {0};

        if (!find_existing(planner, paths->items[i], &path))
            continue;

        const char *link = replaceable_link(planner, &path);

        if (link)
            plan_remark(planner->plan, REMARK_WARNING,
                        "cannot keep %s read-only, since the server can replace the link %s",
                        paths->items[i], link);
        cover(planner, mount_of(&path, ROLE_PROTECTED, why));
    }
}

static void note_unguarded(Planner *planner, const StrList *absent)
{
    for (size_t i = 0; i < absent->count; i++)
        if (is_writable(planner, absent->items[i]))
            strlist_add_once(&planner->plan->unguarded, absent->items[i]);
    if (planner->plan->unguarded.count)
        plan_remark(planner->plan, REMARK_NOTE,
                    "only files that exist can be kept read-only: the server can create a new "
                    ".mcp.json or .git in a writable grant, which is reported");
}

static int search_grants(Planner *planner, Sensitive *found, Error *err)
{
    for (size_t i = 0; i < planner->searched.count; i++) {
        const char *folder = planner->searched.items[i];

        if (!sensitive_search(folder, found))
            plan_remark(planner->plan, REMARK_WARNING,
                        "%s is too large to search whole for credentials and start-up files: "
                        "grant less, or name them with --hide and --read",
                        folder);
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

    if (hide_own_files(planner, err) < 0 || hide_named_paths(planner, err) < 0)
        return -1;
    if (!shows_user_files(planner))
        return 0;
    sensitive_add_known(planner->home, &found);
    if (search_grants(planner, &found, err) < 0 ||
        hide_all(planner, &found.credentials, "credentials", err) < 0 ||
        hide_all(planner, &found.locked, "unreadable, so it could not be searched", err) < 0)
        return -1;
    protect_all(planner, &found.runnable, "the host runs what it says");
    protect_all(planner, &planner->trusted, "later runs depend on it");
    note_unguarded(planner, &found.absent);
    return 0;
}
