#include "store/runs_socket.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/random.h"
#include "base/sweep.h"
#include "base/text.h"

#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define DRAFT_PREFIX ".new-"

enum {
    MAX_ENTRIES = 65536,
    DRAFT_LIFETIME_SECONDS = 60,
};

/* An address holds only 107 bytes, so it goes by way of the descriptor, not the store's path. */
static bool make_address(int folder_fd, const char *entry, struct sockaddr_un *ret)
{
    *ret = (struct sockaddr_un){.sun_family = AF_UNIX};
    errno = ENAMETOOLONG;
    return text_format(ret->sun_path, sizeof ret->sun_path, "/proc/self/fd/%d/%s", folder_fd,
                       entry);
}

int run_socket_listen(int folder_fd, const char *name, char **ret_entry, int *ret_fd, Error *err)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
    struct sockaddr_un address;
    const RandomText unique = random_hex(16);

    if (fd < 0)
        return error_errno(err, "cannot make a socket");

    /* Between bind and listen a socket looks dead, and another start would sweep it away. */
    AUTO_FREE char *draft = xasprintf(DRAFT_PREFIX "%s", unique.text);
    AUTO_FREE char *entry = xasprintf("%s@%s", name, unique.text);

    if (!make_address(folder_fd, draft, &address) ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return error_errno(err, "cannot make a socket in the store's folder '%s'", RUNS_FOLDER);
    if (listen(fd, RUNS_BACKLOG) < 0 || renameat(folder_fd, draft, folder_fd, entry) < 0) {
        error_errno(err, "cannot listen in the store's folder '%s'", RUNS_FOLDER);
        (void)unlinkat(folder_fd, draft, 0);
        return -1;
    }
    *ret_entry = TAKE_PTR(entry);
    *ret_fd = take_fd(&fd);
    return 0;
}

int run_socket_connect(int folder_fd, const char *entry)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
    struct sockaddr_un address;

    if (fd < 0 || !make_address(folder_fd, entry, &address))
        return -1;
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return take_fd(&fd);
    if (errno == ECONNREFUSED) {
        (void)unlinkat(folder_fd, entry, 0); /* Another sweep may have come first. */
        errno = ENOENT;
    }
    return -1;
}

static void sweep_draft(int folder_fd, const char *entry)
{
    struct stat status;

    if (fstatat(folder_fd, entry, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        time(NULL) - status.st_mtime > DRAFT_LIFETIME_SECONDS)
        (void)unlinkat(folder_fd, entry, 0);
}

int run_sockets_sweep(int folder_fd, const char *starting, StrList *live, Error *err)
{
    AUTO_STRLIST StrList entries = {0};

    if (dir_list(folder_fd, ".", MAX_ENTRIES, &entries, err) < 0)
        return error_wrap(err, "cannot list the running servers");
    if (starting) {
        AUTO_FREE char *own = xasprintf("%s@", starting);

        sweep_narrow(&entries, own);
    }
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i];

        if (text_starts_with(entry, DRAFT_PREFIX)) {
            sweep_draft(folder_fd, entry);
        } else if (strchr(entry, '@')) {
            int fd = run_socket_connect(folder_fd, entry);

            if (fd >= 0 || errno != ENOENT)
                strlist_add(live, entry);
            close_fd(&fd);
        }
    }
    return 0;
}
