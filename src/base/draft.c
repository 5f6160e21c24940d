#include "base/draft.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/sweep.h"
#include "base/text.h"

enum {
    MAX_LISTED = 10000
};

static void sweep(int folder)
{
    AUTO_STRLIST StrList names = {0};
    struct stat status;
    Error ignored; /* The next write tries again. */

    (void)dir_list(folder, ".", MAX_LISTED, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];

        if (text_starts_with(name, DRAFT_PREFIX) && !sweep_is_held_off(folder) &&
            fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode))
            (void)unlinkat(folder, name, 0);
    }
}

int drafts_guard(int dir_fd, const char *folder)
{
    AUTO_CLOSE int fd = openat(dir_fd, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 || sweep_hold_off(fd) < 0)
        return -1;
    sweep(fd);
    return take_fd(&fd);
}
