#include "plan/mounts.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

static void mount_clear(Mount *mount)
{
    free(mount->target);
    free(mount->source);
    free(mount->why);
}

/* Where the first `length` bytes of `path` stand in by_target, or would. */
static size_t rank_of(const Mounts *mounts, const char *path, size_t length)
{
    size_t low = 0;

    for (size_t high = mounts->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (strncmp(mounts->items[mounts->by_target[middle]].target, path, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Mount *find(const Mounts *mounts, const char *path, size_t length)
{
    size_t rank = rank_of(mounts, path, length);
    Mount *mount = rank < mounts->count ? &mounts->items[mounts->by_target[rank]] : NULL;

    return mount && strncmp(mount->target, path, length) == 0 && !mount->target[length] ? mount
                                                                                        : NULL;
}

static void append(Mounts *mounts, Mount mount)
{
    size_t rank = rank_of(mounts, mount.target, strlen(mount.target));

    mounts->by_target = array_grow(mounts->by_target, mounts->count, sizeof(size_t));
    memmove(&mounts->by_target[rank + 1], &mounts->by_target[rank],
            (mounts->count - rank) * sizeof(size_t));
    mounts->by_target[rank] = mounts->count;
    *LIST_APPEND(mounts) = mount;
}

void mounts_put(Mounts *mounts, const Mount *mount)
{
    Mount copy = *mount;

    copy.target = xstrdup(mount->target);
    copy.source = mount->source ? xstrdup(mount->source) : NULL;
    copy.why = mount->why ? xstrdup(mount->why) : NULL;

    Mount *place = mounts_at(mounts, copy.target);

    if (!place) {
        append(mounts, copy);
        return;
    }
    mount_clear(place);
    *place = copy;
}

void mounts_move(Mounts *mounts, Mount *mount, const char *target)
{
    free(mount->target);
    mount->target = xstrdup(target);
    mounts_sort(mounts);
}

void mounts_remove(Mounts *mounts, size_t index)
{
    size_t kept = 0;

    for (size_t i = 0; i < mounts->count; i++) {
        size_t other = mounts->by_target[i];

        if (other != index)
            mounts->by_target[kept++] = other > index ? other - 1 : other;
    }
    mount_clear(&mounts->items[index]);
    mounts->count--;
    memmove(&mounts->items[index], &mounts->items[index + 1],
            (mounts->count - index) * sizeof(Mount));
}

void mounts_clear(Mounts *mounts)
{
    for (size_t i = 0; i < mounts->count; i++)
        mount_clear(&mounts->items[i]);
    free(mounts->items);
    free(mounts->by_target);
    *mounts = (Mounts){0};
}

static int compare_targets(const void *a, const void *b)
{
    return strcmp(((const Mount *)a)->target, ((const Mount *)b)->target);
}

void mounts_sort(Mounts *mounts)
{
    if (mounts->count)
        qsort(mounts->items, mounts->count, sizeof(Mount), compare_targets);
    for (size_t i = 0; i < mounts->count; i++)
        mounts->by_target[i] = i;
}

Mount mount_of(const Resolved *source, MountRole role, const char *why)
{
    return (Mount){
        .kind = MOUNT_BIND,
        .role = role,
        .target = source->real,
        .source = source->real,
        .why = (char *)why,
        .is_folder = S_ISDIR(source->status.st_mode),
        .device = source->status.st_dev,
        .inode = source->status.st_ino,
    };
}

void mounts_add_way(Mounts *mounts, const Resolved *path, MountRole role)
{
    for (size_t i = 0; i < path->links.count; i++) {
        const Link *link = &path->links.items[i];

        if (!mounts_at(mounts, link->path))
            mounts_put(mounts, &(Mount){.kind = MOUNT_LINK,
                                        .role = role,
                                        .target = link->path,
                                        .source = link->content});
    }
    for (size_t i = 0; i < path->detours.count; i++) {
        char *folder = path->detours.items[i];

        if (!path_is_within(path->real, folder) && !mounts_at(mounts, folder))
            mounts_put(
                mounts,
                &(Mount){.kind = MOUNT_FOLDER, .role = role, .target = folder, .is_folder = true});
    }
}

Mount *mounts_at(const Mounts *mounts, const char *target)
{
    return find(mounts, target, strlen(target));
}

const Mount *mounts_holder(const Mounts *mounts, const char *target)
{
    for (size_t end = strlen(target); end-- > 0;) {
        if (target[end] != '/' || !target[end + 1])
            continue;

        const Mount *mount = find(mounts, target, end ?: 1);

        if (mount && mount->kind != MOUNT_FOLDER)
            return mount;
    }
    return NULL;
}

const Mount *mounts_covering(const Mounts *mounts, const char *target)
{
    const Mount *mount = mounts_at(mounts, target);

    return mount && mount->kind != MOUNT_FOLDER ? mount : mounts_holder(mounts, target);
}

char *mount_place_of(const Mount *mount, const char *path)
{
    const char *below = mount_is_host_bind(mount) ? path_below(path, mount->source) : NULL;

    return below ? path_join(mount->target, below) : NULL;
}

char *mounts_host_path(const Mounts *mounts, const char *target)
{
    const Mount *mount = mounts_covering(mounts, target);

    if (!mount_is_host_bind(mount))
        return NULL;
    return path_join(mount->source, path_below(target, mount->target));
}

const Mount *mounts_showing(const Mounts *mounts, const char *path)
{
    for (size_t i = 0; i < mounts->count; i++) {
        const Mount *mount = &mounts->items[i];
        AUTO_FREE char *place = mount_place_of(mount, path);

        if (place && mounts_covering(mounts, place) == mount)
            return mount;
    }
    return NULL;
}

bool mounts_show_in_place(const Mounts *mounts, const char *path)
{
    AUTO_FREE char *seen = mounts_host_path(mounts, path);

    return seen && text_equal(seen, path);
}
