#include "learn/sighting.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/system.h"

#define CHANGES (USE_WRITE | TRY_CREATE | TRY_NAME)

typedef struct {
    char *path; /* Inside, with links resolved as far as it exists. */
    bool exists, has_folder;
} Spot;

static char *real_inside(int root_fd, const char *path, bool follows)
{
    const struct open_how how = {.flags = O_PATH | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW),
                                 .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    char real[PATH_MAX] = "";
    char link[32];

    text_format(link, sizeof link, "/proc/self/fd/%d", fd);
    return fd >= 0 && readlink(link, real, sizeof real - 1) > 0 ? xstrdup(real) : NULL;
}

/* Resolves the longest start of `path` that exists, and takes the rest as it is written. */
static Spot locate(int root_fd, const char *path, bool follows)
{
    AUTO_FREE char *start = path_tidy(path);
    AUTO_FREE char *whole = xstrdup(start);
    AUTO_STRLIST StrList rest = {0};
    char *real = real_inside(root_fd, start, follows);

    for (char *slash; !real && (slash = strrchr(start, '/'));) {
        *slash = '\0';
        real = *start ? real_inside(root_fd, start, true) : xstrdup("/");
    }
    strlist_split(&rest, whole + strlen(start), "/");
    for (size_t i = 0; real && i < rest.count; i++) {
        AUTO_FREE char *before = real;

        real = text_equal(rest.items[i], "..") ? path_parent(before)
                                               : path_join(before, rest.items[i]);
    }
    return (Spot){real, rest.count == 0, rest.count <= 1};
}

/* The sandbox has such a folder only as the way to a grant, so it is not the host's in full. */
static bool is_partial_folder(const Plan *plan, const char *folder)
{
    if (path_is_within(plan->home, folder) || mounts_at(&plan->mounts, folder))
        return false;
    for (size_t i = 0; i < plan->mounts.count; i++)
        if (plan->mounts.items[i].role == ROLE_GRANT &&
            path_is_within(plan->mounts.items[i].target, folder))
            return true;
    return false;
}

static bool host_has(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool note_on_host(Record *record, const char *path, unsigned tries)
{
    unsigned uses = tries & ~(TRY_CREATE | TRY_NAME);

    if (!(tries & TRY_NAME) && host_has(path))
        return record_note(record, record->paths, path, uses);

    AUTO_FREE char *folder = path_parent(path);

    return tries & (TRY_CREATE | TRY_NAME) && host_has(folder) &&
           record_note(record, record->paths, folder, USE_WRITE | (uses & USE_MAPPED));
}

static bool note_in_bind(Record *record, const Mount *mount, const Spot *spot, unsigned tries)
{
    AUTO_FREE char *path = path_join(mount->source, path_below(spot->path, mount->target));
    unsigned mapped = text_equal(path, spot->path) ? 0 : USE_MAPPED;
    bool is_met = spot->exists && (mount->writable || !(tries & CHANGES));

    if (is_met && !(tries & USE_SOCKET) &&
        (mount->role == ROLE_SYSTEM || mount->role == ROLE_PROGRAM))
        return false;
    /* Work in a large grant must leave room for what is refused. */
    if ((is_met || (mount->writable && !host_has(path))) && !(tries & USE_SOCKET) &&
        json_object_size(record->paths) > RECORD_MAX_PATHS / 2)
        return record_note(record, record->paths, mount->source,
                           mapped | (tries & CHANGES ? USE_WRITE : USE_PROBE));
    return note_on_host(record, path, tries | mapped);
}

static bool note_in_own(const Viewpoint *view, const Spot *spot, unsigned tries)
{
    AUTO_FREE char *folder = path_parent(spot->path);
    bool makes = tries & (TRY_CREATE | TRY_NAME) && spot->has_folder;

    if (!spot->exists && !makes)
        return note_on_host(view->record, spot->path, tries);
    if (tries & USE_READ && is_partial_folder(view->plan, spot->path))
        return note_on_host(view->record, spot->path, USE_READ);
    if (makes && tries & (USE_WRITE | TRY_NAME) && is_partial_folder(view->plan, folder))
        return note_on_host(view->record, spot->path, tries);
    return tries & CHANGES && !is_partial_folder(view->plan, spot->path) &&
           !mounts_at(&view->plan->mounts, spot->path) &&
           note_on_host(view->record, spot->path, USE_OWN);
}

static bool is_never_granted(const char *path)
{
    return system_covers(path) || system_is_kernel_tree(path) || strstr(path, "/__pycache__");
}

bool sighting_note(const Viewpoint *view, const char *path, unsigned tries)
{
    if (!path_has_dot_dot(path) && is_never_granted(path))
        return false;

    const Spot spot = locate(view->root_fd, path, !(tries & (USE_PASS | TRY_NAME)));
    AUTO_FREE char *inside = spot.path;

    if (!inside || is_never_granted(inside))
        return false;

    const Mount *mount = mounts_covering(&view->plan->mounts, inside);

    if (mount_is_host_bind(mount))
        return note_in_bind(view->record, mount, &spot, tries);
    if (mount && mount->kind == MOUNT_MASK) {
        AUTO_FREE char *hidden = path_join(mount->source, path_below(inside, mount->target));

        return note_on_host(view->record, hidden,
                            tries | (text_equal(hidden, inside) ? 0 : USE_MAPPED));
    }
    if (mount && mount->writable)
        return !path_is_within(inside, SANDBOX_WORKSPACE) && note_in_own(view, &spot, tries);
    if (spot.exists && !(tries & (USE_WRITE | TRY_NAME)) &&
        !(tries & USE_READ && is_partial_folder(view->plan, inside)))
        return false;
    return note_on_host(view->record, inside, tries);
}
