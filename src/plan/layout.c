/* The last step: drops what is there already, anchors the guards, and checks that each mount has
 * somewhere to stand without a placeholder being made in the user's folders. */
#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"

enum {
    MAX_MOUNTS = 2000
}; /* bubblewrap takes 9000 arguments, and up to five go into a mount. */

/* Whether the holder already shows at this mount's target what the mount would show. */
static bool is_same_view(const Mount *mount, const Mount *holder)
{
    AUTO_FREE char *place = mount_place_of(holder, mount->source);

    return place && text_equal(place, mount->target);
}

static bool is_redundant(const Mount *mount, const Mount *holder)
{
    if (!holder)
        return false;
    if (mount->kind == MOUNT_LINK || mount->kind == MOUNT_FOLDER)
        return mount_is_host_bind(holder) || holder->kind == MOUNT_PROC ||
               holder->kind == MOUNT_DEV;
    if (mount->kind == MOUNT_MASK)
        return holder->kind == MOUNT_MASK;
    if (!mount_is_host_bind(mount) && mount->kind != MOUNT_COPY)
        return false;
    if (mount->role == ROLE_PROTECTED && holder->kind == MOUNT_MASK)
        return true;
    if (!is_same_view(mount, holder) || mount->opens_sockets)
        return false;
    /* A program in a writable grant is writable; a read grant in one is not. */
    return mount->role == ROLE_PROGRAM || mount->writable == holder->writable;
}

static void prune(Mounts *mounts)
{
    for (size_t i = 0; i < mounts->count;) {
        const Mount *mount = &mounts->items[i];

        if (is_redundant(mount, mounts_holder(mounts, mount->target)))
            mounts_remove(mounts, i);
        else
            i++;
    }
}

static int refuse_target(const Mount *mount, const char *reason, const char *path, Error *err)
{
    error_set(err, EINVAL, "cannot mount at %s (%s): %s %s", mount->target, mount->why ?: "a link",
              path, reason);
    return error_mend(err, "create the target there as a plain %s, or choose another one",
                      mount->is_folder ? "folder" : "file");
}

static int check_footing(const Plan *plan, const Mount *mount, const Mount *holder, Error *err)
{
    if (!holder->is_folder)
        return refuse_target(mount, "is not a folder", holder->target, err);
    if (!mount_is_host_bind(holder))
        return 0;

    AUTO_FREE char *path = path_join(holder->source, path_below(mount->target, holder->target));
    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, path, O_PATH, 0);
    struct stat status;

    if (fd < 0 && errno == ENOENT && strlist_has(&plan->own_folders, path))
        return 0;
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        return error_errno(err, "cannot look at %s", path);
    if (fd < 0)
        return refuse_target(mount, errno == ELOOP ? "goes through a link" : "does not exist", path,
                             err);
    if (fstat(fd, &status) < 0)
        return error_errno(err, "cannot look at %s", path);
    if (S_ISDIR(status.st_mode) != mount->is_folder)
        return refuse_target(mount, "is of another kind", path, err);
    return 0;
}

/* What the check from inside holds an anchor to. Without that, a link that a running server put in
 * its place would have any folder mounted there. */
static int identify(const Plan *plan, const char *folder, struct stat *ret, Error *err)
{
    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY, 0);

    for (size_t i = 0; fd < 0 && errno == ENOENT && i < plan->own_folders.count; i++)
        if (path_is_within(plan->own_folders.items[i], folder))
            return 0; /* It is yet to be made. */
    return fd < 0 || fstat(fd, ret) < 0 ? error_errno(err, "cannot look at %s", folder) : 0;
}

/* Renaming .git would carry the guard on .git/hooks away with it, and leave the name free. */
static int anchor(Plan *plan, size_t index, Error *err)
{
    Mounts *mounts = &plan->mounts;
    const char *target = mounts->items[index].target;
    const Mount *holder = mounts_holder(mounts, target);

    if (!mount_is_host_bind(holder) || !holder->writable)
        return 0;

    size_t start = strlen(holder->target) + 1;

    for (const char *end = strchr(target + start, '/'); end; end = strchr(end + 1, '/')) {
        AUTO_FREE char *folder = xstrndup(target, (size_t)(end - target));
        AUTO_FREE char *source = mounts_host_path(mounts, folder);
        struct stat status = {0};

        if (identify(plan, source, &status, err) < 0)
            return -1;
        mounts_put(mounts, &(Mount){.kind = MOUNT_BIND,
                                    .role = ROLE_ANCHOR,
                                    .target = folder,
                                    .source = source,
                                    .why = (char *)"holds a guarded path, so it cannot be renamed",
                                    .is_folder = true,
                                    .writable = true,
                                    .device = status.st_dev,
                                    .inode = status.st_ino});
    }
    return 0;
}

int layout_check_count(size_t count, Error *err)
{
    if (count <= MAX_MOUNTS)
        return 0;
    error_set(err, E2BIG, "the grants hold too many paths to guard: they need more than %d mounts",
              MAX_MOUNTS);
    return error_mend(err, "grant fewer or smaller folders");
}

int plan_layout(Planner *planner, Error *err)
{
    Mounts *mounts = planner->mounts;

    mounts_sort(mounts);
    prune(mounts);
    for (size_t i = 0, count = mounts->count; i < count; i++) {
        const Mount *holder = mounts_holder(mounts, mounts->items[i].target);

        if (holder && check_footing(planner->plan, &mounts->items[i], holder, err) < 0)
            return -1;
        if (anchor(planner->plan, i, err) < 0 || layout_check_count(mounts->count, err) < 0)
            return -1;
    }
    mounts_sort(mounts);
    return 0;
}
