#include "plan/cover.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

bool cover_is_writable(const Planner *planner, const char *path)
{
    const Mount *in_place = mounts_covering(planner->mounts, path);

    /* The usual case, which needs no search. */
    if (mount_is_host_bind(in_place) && in_place->writable &&
        text_equal(in_place->source, in_place->target))
        return true;
    for (size_t i = 0; i < planner->mounts->count; i++) {
        const Mount *mount = &planner->mounts->items[i];
        AUTO_FREE char *place = mount->writable ? mount_place_of(mount, path) : NULL;

        if (place && mounts_covering(planner->mounts, place) == mount)
            return true;
    }
    return false;
}

const char *cover_replaceable_link(const Planner *planner, const Resolved *path)
{
    for (size_t i = 0; i < path->links.count; i++)
        if (cover_is_writable(planner, path->links.items[i].path))
            return path->links.items[i].path;
    return NULL;
}

static bool server_can_enter(const Plan *plan, const struct stat *folder)
{
    if (folder->st_uid == plan->host_uid)
        return true;
    return folder->st_mode & (folder->st_gid == plan->host_gid ? S_IXGRP : S_IXOTH);
}

/* Root can find a path in a folder that the server's user cannot enter, and so cannot mount in.
 * Hiding that folder takes nothing from the server. Returns whether it did so. */
static bool hide_closed_folder(Planner *planner, const Mount *mount, const char *path)
{
    const char *below = geteuid() == 0 ? path_below(path, mount->source) : "";

    for (const char *end = strchr(below, '/'); end; end = strchr(end + 1, '/')) {
        AUTO_RESOLVED Resolved folder = {.real = xstrndup(path, (size_t)(end - path))};

        if (lstat(folder.real, &folder.status) < 0 ||
            server_can_enter(planner->plan, &folder.status))
            continue;

        AUTO_FREE char *place = mount_place_of(mount, folder.real);
        Mount mask = mount_of(&folder, ROLE_HIDDEN, "closed to the server's user");

        mask.kind = MOUNT_MASK;
        mask.target = place;
        mounts_put(planner->mounts, &mask);
        return true;
    }
    return false;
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
        if (!hide_closed_folder(planner, mount, guard.source))
            mounts_put(mounts, &guard);
    }
}

static int drop_mounts_within(Planner *planner, const char *path, HideStrength strength,
                              const char *why, Error *err)
{
    for (size_t i = planner->mounts->count; i-- > 0;) {
        const Mount *mount = &planner->mounts->items[i];
        bool is_named = mount->role == ROLE_GRANT && !mount->is_implied;

        if ((!mount_is_host_bind(mount) && mount->kind != MOUNT_COPY) ||
            !path_is_within(mount->source, path) || (is_named && strength == HIDE_UNLESS_NAMED))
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

int cover_hide(Planner *planner, const Resolved *path, HideStrength strength, const char *why,
               Error *err)
{
    Mount mask = mount_of(path, ROLE_HIDDEN, why);

    if (drop_mounts_within(planner, path->real, strength, why, err) < 0)
        return -1;
    mask.kind = MOUNT_MASK;
    cover(planner, mask);
    return 0;
}

void cover_protect(Planner *planner, const Mount *guard)
{
    Mount protection = *guard;

    protection.role = ROLE_PROTECTED;
    cover(planner, protection);
}
