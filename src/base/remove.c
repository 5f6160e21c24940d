#include "base/remove.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

enum {
    MAX_DEPTH = 32
};

typedef struct {
    int top;
    unsigned long lifted; /* How many folders were too deep, and have been moved to the top. */
} Removal;

static int open_unlocked(int dir_fd, const char *name)
{
    AUTO_CLOSE int place = open_no_links(dir_fd, name, O_PATH | O_DIRECTORY, 0);

    if (place < 0 || dir_unlock(place) < 0)
        return -1;
    return openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int lift(Removal *removal, int dir_fd, const char *name)
{
    char place[32];
    int result = 0;

    do {
        text_format(place, sizeof place, "deep-%lu", removal->lifted++);
        result = renameat(dir_fd, name, removal->top, place);
    } while (result < 0 && (errno == EEXIST || errno == ENOTEMPTY || errno == ENOTDIR));
    return result;
}

static int remove_entry(Removal *removal, int dir_fd, const char *name, unsigned depth)
{
    if (unlinkat(dir_fd, name, 0) == 0 || errno == ENOENT)
        return 0;

    AUTO_CLOSE int fd = errno == EISDIR ? open_unlocked(dir_fd, name) : -1;
    AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fdopendir(fd);

    if (!dir)
        return -1;
    take_fd(&fd);
    if (depth == 0)
        removal->top = dirfd(dir);
    if (depth == MAX_DEPTH)
        return lift(removal, dir_fd, name);

    unsigned long lifted = 0;

    do {
        lifted = removal->lifted;
        rewinddir(dir);
        for (const struct dirent *entry = NULL; (entry = readdir(dir));)
            if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
                remove_entry(removal, dirfd(dir), entry->d_name, depth + 1) < 0)
                return -1;
    } while (depth == 0 && lifted != removal->lifted);
    return unlinkat(dir_fd, name, AT_REMOVEDIR);
}

int remove_tree(int dir_fd, const char *name, Error *err)
{
    if (remove_entry(&(Removal){.top = -1}, dir_fd, name, 0) < 0)
        return error_errno(err, "cannot remove %s", name);
    return 0;
}
