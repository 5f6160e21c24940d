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

void mounts_put(Mounts *mounts, const Mount *mount)
{
    Mount copy = *mount;

    copy.target = xstrdup(mount->target);
    copy.source = mount->source ? xstrdup(mount->source) : NULL;
    copy.why = mount->why ? xstrdup(mount->why) : NULL;

    Mount *place = mounts_at(mounts, copy.target);

    if (place)
        mount_clear(place);
    else
        place = LIST_APPEND(mounts);
    *place = copy;
}

void mounts_remove(Mounts *mounts, size_t index)
{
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
    for (size_t i = 0; i < mounts->count; i++)
        if (text_equal(mounts->items[i].target, target))
            return &mounts->items[i];
    return NULL;
}

const Mount *mounts_holder(const Mounts *mounts, const char *target)
{
    const Mount *holder = NULL;

    for (size_t i = 0; i < mounts->count; i++) {
        const Mount *mount = &mounts->items[i];
        const char *below = mount->kind == MOUNT_FOLDER ? NULL : path_below(target, mount->target);

        if (below && *below && (!holder || strlen(mount->target) > strlen(holder->target)))
            holder = mount;
    }
    return holder;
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
