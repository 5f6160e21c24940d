#include "plan/locks.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "plan/cover.h"

static bool has_all(const Resolved *folder, mode_t rights)
{
    return (folder->status.st_mode & rights) == rights;
}

/* Whether the lock can come off during the run. No server can change another user's folder. */
static bool may_open(const Planner *planner, const Resolved *folder, const char *inside)
{
    AUTO_FREE char *area = territory_around(planner->territory, inside);

    if (!folder->exists)
        return area != NULL;
    if (folder->status.st_uid != geteuid())
        return area && has_all(folder, S_IROTH | S_IXOTH); /* The lock was further up. */
    return area || !has_all(folder, S_IRUSR | S_IXUSR);
}

/* Hiding such a folder would leave the grant, and take the guards in it away. */
static bool holds_grant(const Planner *planner, const char *folder)
{
    for (size_t i = 0; i < planner->granted.count; i++)
        if (path_is_within(planner->granted.items[i], folder))
            return true;
    return false;
}

/* `inside` is what could not be looked at in the folder at `path`. */
static int hide_locked(Planner *planner, const char *path, const char *inside, Error *err)
{
    AUTO_RESOLVED Resolved folder = {0};

    if (!mounts_showing(planner->mounts, inside))
        return 0;
    (void)resolve_path(planner->territory, path, &folder, err); /* Else it stays in sight. */
    if (!may_open(planner, &folder, inside))
        return 0;
    if (folder.exists && !folder.links.count && !holds_grant(planner, path) &&
        cover_hide(planner, &folder, HIDE_UNLESS_NAMED, "unreadable, so it could not be searched",
                   err) < 0)
        return -1;
    if (!mounts_showing(planner->mounts, inside))
        return 0;
    error_set(err, EACCES, "cannot search %s for credentials and start-up files", path);
    return error_mend(err, "make it readable with 'chmod u+rx', and stop any server that locks it");
}

int locks_find(Planner *planner, const char *path, Resolved *ret, Error *err)
{
    AUTO_FREE char *locked = NULL;

    if (access(path, F_OK) < 0 &&
        (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG))
        return 0;
    if (resolve_past_lock(planner->territory, path, ret, &locked, err) < 0)
        return mounts_showing(planner->mounts, path) ? error_wrap(err, "cannot guard %s", path) : 0;
    return locked ? hide_locked(planner, locked, ret->real, err) : ret->exists;
}

int locks_hide(Planner *planner, const char *folder, Error *err)
{
    AUTO_RESOLVED Resolved found = {0};
    int exists = locks_find(planner, folder, &found, err);

    return exists > 0 ? hide_locked(planner, folder, folder, err) : exists;
}
