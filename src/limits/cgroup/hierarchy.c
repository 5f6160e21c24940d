#include "limits/cgroup/hierarchy.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/mount.h"
#include "base/path.h"
#include "base/text.h"
#include "limits/kernel_file.h"

static const struct {
    const char *v1, *v2;
} names[CONTROLLER_COUNT] = {
    [CONTROLLER_CPU] = {"cpu", "cpu"},
    [CONTROLLER_MEMORY] = {"memory", "memory"},
    [CONTROLLER_IO] = {"blkio", "io"},
    [CONTROLLER_PIDS] = {"pids", "pids"},
};

const char *controller_name(Controller controller)
{
    return names[controller].v2;
}

Controller controller_for(Limit limit)
{
    switch (limit) {
    case LIMIT_CPUS:
        return CONTROLLER_CPU;
    case LIMIT_MEMORY:
    case LIMIT_MEMORY_RESERVATION:
    case LIMIT_SWAP:
        return CONTROLLER_MEMORY;
    case LIMIT_IO_READ:
    case LIMIT_IO_WRITE:
        return CONTROLLER_IO;
    case LIMIT_PIDS:
        return CONTROLLER_PIDS;
    default:
        return CONTROLLER_COUNT;
    }
}

/* Our cgroup in the hierarchy of a v1 controller, or in the v2 hierarchy for "". */
static char *member_path(const char *membership, const char *controller)
{
    AUTO_STRLIST StrList lines = {0};

    strlist_split(&lines, membership, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *list = strchr(lines.items[i], ':');
        char *path = list ? strchr(++list, ':') : NULL;

        if (!path)
            continue;
        *path++ = '\0';
        if (*controller ? word_is_listed(list, controller) : *list == '\0')
            return xstrdup(path);
    }
    return NULL;
}

/* A mount shows the subtree at `root`. Paths outside our cgroup namespace begin with "/..". A
 * later mount replaces an earlier one, which it may well cover. */
static bool locate(const char *membership, const char *controller, const char *root,
                   const char *mount_point, char **folder)
{
    AUTO_FREE char *path = member_path(membership, controller);
    const char *rest = path && path[0] == '/' ? path_below(path, root) : NULL;

    if (!rest || path_has_dot_dot(rest))
        return false;
    free(*folder);
    *folder = path_join(mount_point, rest);
    return true;
}

static void take_mount(const char *membership, const char *line, OwnCgroups *own)
{
    const char *tail = strstr(line, " - cgroup");
    AUTO_STRLIST StrList fields = {0};

    if (!tail)
        return;
    strlist_split(&fields, line, " ");
    if (fields.count < 9)
        return;

    const char *root = mount_unescape(fields.items[3]);
    const char *mount_point = mount_unescape(fields.items[4]);

    if (text_starts_with(tail, " - cgroup ")) {
        for (Controller each = 0; each < CONTROLLER_COUNT; each++)
            if (word_is_listed(fields.items[fields.count - 1], names[each].v1))
                locate(membership, names[each].v1, root, mount_point, &own->v1[each]);
    } else if (text_starts_with(tail, " - cgroup2 ") &&
               locate(membership, "", root, mount_point, &own->v2)) {
        free(own->v2_mount);
        own->v2_mount = xstrdup(mount_point);
    }
}

void own_cgroups_parse(const char *membership, const char *mountinfo, OwnCgroups *ret)
{
    AUTO_STRLIST StrList lines = {0};

    *ret = (OwnCgroups){0};
    strlist_split(&lines, mountinfo, "\n");
    for (size_t i = 0; i < lines.count; i++)
        take_mount(membership, lines.items[i], ret);
}

void own_cgroups_find(OwnCgroups *ret)
{
    cgroups_find_of(0, ret);
}

void cgroups_find_of(pid_t pid, OwnCgroups *ret)
{
    AUTO_FREE char *path = pid ? xasprintf("/proc/%d/cgroup", pid) : xstrdup("/proc/self/cgroup");
    AUTO_FREE char *membership = NULL;
    AUTO_FREE char *mountinfo = NULL;
    Error ignored;

    *ret = (OwnCgroups){0};
    if (file_read(AT_FDCWD, path, 1 << 20, &membership, NULL, &ignored) == 0 &&
        file_read(AT_FDCWD, "/proc/self/mountinfo", 64 << 20, &mountinfo, NULL, &ignored) == 0)
        own_cgroups_parse(membership, mountinfo, ret);
}

void own_cgroups_clear(OwnCgroups *own)
{
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        free(own->v1[each]);
    free(own->v2);
    free(own->v2_mount);
    *own = (OwnCgroups){0};
}
