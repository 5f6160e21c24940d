#include "limits/cgroup/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/random.h"
#include "base/sweep.h"
#include "base/text.h"

#define PREFIX "mcpcage-"

enum {
    RANDOM_DIGITS = 16,
    MAKE_ATTEMPTS = 16,
    MAX_LISTED = 65536,
    REMOVE_PATIENCE_MS = 500
};

char *cgroup_unique_name(const char *name)
{
    return xasprintf(PREFIX "%s-%s", name, random_hex(RANDOM_DIGITS).text);
}

static bool is_our_name(const char *name)
{
    const char *dash = strrchr(name, '-');

    return text_starts_with(name, PREFIX) && dash >= name + strlen(PREFIX) &&
           strlen(dash + 1) == RANDOM_DIGITS &&
           strspn(dash + 1, "0123456789abcdef") == RANDOM_DIGITS;
}

static int open_locked(int parent_fd, const char *name)
{
    AUTO_CLOSE int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    return fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 ? -1 : take_fd(&fd);
}

int cgroup_folder_make(const char *parent, const char *name, CgroupFolder **ret, Error *err)
{
    AUTO_CLOSE int parent_fd = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);

    /* Another start may sweep the folder away between our making and locking it. */
    for (int attempt = 0; parent_fd >= 0 && attempt < MAKE_ATTEMPTS; attempt++) {
        AUTO_FREE char *unique = cgroup_unique_name(name);

        if (mkdirat(parent_fd, unique, 0700) < 0)
            break;

        AUTO_CLOSE int fd = open_locked(parent_fd, unique);

        if (fd < 0 || faccessat(parent_fd, unique, F_OK, 0) < 0)
            continue;
        *ret = xcalloc(1, sizeof **ret);
        **ret = (CgroupFolder){take_fd(&parent_fd), take_fd(&fd), TAKE_PTR(unique)};
        return 0;
    }
    return error_errno(err, "cannot make a cgroup in %s", parent);
}

bool cgroup_folder_remove(const CgroupFolder *folder)
{
    uint64_t deadline = clock_now_ms() + REMOVE_PATIENCE_MS;

    /* cgroup v1 has no event for becoming empty. */
    while (unlinkat(folder->parent_fd, folder->name, AT_REMOVEDIR) < 0 && errno != ENOENT) {
        if (errno != EBUSY || clock_now_ms() >= deadline)
            return false;
        (void)usleep(500);
    }
    return true;
}

void cgroup_folder_free(CgroupFolder *folder)
{
    if (!folder)
        return;
    close_fd(&folder->fd);
    close_fd(&folder->parent_fd);
    free(folder->name);
    free(folder);
}

void cgroup_folder_sweep(const char *parent, const char *starting)
{
    struct stat status;

    /* Each folder in it adds a link, and listing a cgroup's many files is slow. */
    if (stat(parent, &status) == 0 && status.st_nlink == 2)
        return;

    AUTO_CLOSEDIR DIR *dir = opendir(parent);
    AUTO_FREE char *own = starting ? xasprintf(PREFIX "%s-", starting) : NULL;
    AUTO_STRLIST StrList names = {0};

    if (!dir)
        return;
    for (const struct dirent *entry = NULL; names.count < MAX_LISTED && (entry = readdir(dir));)
        if (is_our_name(entry->d_name))
            strlist_add(&names, entry->d_name);
    if (own)
        sweep_narrow(&names, own);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_CLOSE int fd = open_locked(dirfd(dir), names.items[i]);

        /* The kernel refuses while any process is in it. */
        if (fd >= 0)
            (void)unlinkat(dirfd(dir), names.items[i], AT_REMOVEDIR);
    }
}
