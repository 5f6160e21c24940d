/* A writer holds a read lock on the folder for as long as it has a draft there. So a draft that was
 * listed before a moment without any such lock is abandoned. A folder cannot be locked for writing,
 * so nobody ever waits. */
#include "base/draft.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

enum {
    MAX_LISTED = 10000
};

static bool is_unlocked(int folder)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    return fcntl(folder, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

static void sweep(int folder)
{
    AUTO_STRLIST StrList names = {0};
    struct stat status;
    Error ignored; /* The next write tries again. */

    (void)dir_list(folder, ".", MAX_LISTED, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];

        if (text_starts_with(name, DRAFT_PREFIX) && is_unlocked(folder) &&
            fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode))
            (void)unlinkat(folder, name, 0);
    }
}

int drafts_guard(int dir_fd, const char *folder)
{
    AUTO_CLOSE int fd = openat(dir_fd, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};

    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &lock) < 0)
        return -1;
    sweep(fd);
    return take_fd(&fd);
}
