#include "gateway/self.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

#include "base/alloc.h"
#include "base/cleanup.h"

/* These return 0 or an errno value. */

static int set_attributes(posix_spawnattr_t *attributes)
{
    sigset_t none;
    sigset_t all;

    if (sigemptyset(&none) < 0 || sigfillset(&all) < 0)
        return errno;
    return posix_spawnattr_setsigmask(attributes, &none)
               ?: posix_spawnattr_setsigdefault(attributes, &all)
               ?: posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
                                                           POSIX_SPAWN_SETSIGDEF);
}

/* By way of a copy above all targets, so that no step overwrites what a later one needs. */
static int place(posix_spawn_file_actions_t *actions, int fd, int target, int above, int *ret_copy)
{
    if (fd < 0)
        return posix_spawn_file_actions_addopen(actions, target, "/dev/null", O_RDWR, 0);
    *ret_copy = fcntl(fd, F_DUPFD_CLOEXEC, above);
    return *ret_copy < 0 ? errno : posix_spawn_file_actions_adddup2(actions, *ret_copy, target);
}

int spawn_self(char **argv, char **environment, const int *fds, size_t fd_count, pid_t *ret,
               Error *err)
{
    AUTO_FREE int *copies = xcalloc(fd_count, sizeof *copies);
    char *nothing[] = {NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    if (posix_spawn_file_actions_init(&actions) || posix_spawnattr_init(&attributes))
        out_of_memory();

    int code = set_attributes(&attributes);

    for (size_t i = 0; i < fd_count; i++) {
        copies[i] = -1;
        code = code ?: place(&actions, fds[i], (int)i, (int)fd_count, &copies[i]);
    }
    if (!code)
        code =
            posix_spawn(ret, "/proc/self/exe", &actions, &attributes, argv, environment ?: nothing);
    for (size_t i = 0; i < fd_count; i++)
        close_fd(&copies[i]);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    errno = code;
    return code ? error_errno(err, "cannot start a process") : 0;
}

int spawn_pipe(int ours, int *ret_ours, int *ret_theirs, Error *err)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot make a pipe");
    *ret_ours = ends[ours];
    *ret_theirs = ends[!ours];
    return fcntl(*ret_ours, F_SETFL, O_NONBLOCK) < 0 ? error_errno(err, "cannot set up a pipe") : 0;
}
