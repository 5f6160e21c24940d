#include "gateway/self.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "base/process.h"

/* By way of copies above all targets, so that no step overwrites what a later one needs. */
static int place(const int *fds, int count, int *outcome)
{
    AUTO_FREE int *copies = xcalloc((size_t)count, sizeof *copies);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int moved = fcntl(*outcome, F_DUPFD_CLOEXEC, count);

    if (nothing < 0 || moved < 0)
        return -1;
    *outcome = moved;
    for (int i = 0; i < count; i++)
        if ((copies[i] = fcntl(fds[i] < 0 ? nothing : fds[i], F_DUPFD_CLOEXEC, count)) < 0)
            return -1;
    for (int i = 0; i < count; i++)
        if (dup2(copies[i], i) < 0)
            return -1;
    return 0;
}

static _Noreturn void become_self(char **argv, char **environment, const int *fds, size_t fd_count,
                                  int outcome)
{
    char *nothing[] = {NULL};

    if (setsid() >= 0 && place(fds, (int)fd_count, &outcome) == 0 && process_reset_signals() == 0)
        execve("/proc/self/exe", argv, environment ?: nothing);
    (void)fd_write_all(outcome, &(int){errno}, sizeof(int));
    _exit(EXIT_CANNOT_RUN);
}

int spawn_sibling(char **argv, char **environment, const int *fds, size_t fd_count, pid_t *ret_pid,
                  int *ret_pidfd, Error *err)
{
    AUTO_CLOSE int pidfd = -1;
    int failure = 0;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot start a process");

    AUTO_CLOSE int outcome = ends[0];
    pid_t child = (pid_t)syscall(SYS_clone, CLONE_PARENT | CLONE_PIDFD | SIGCHLD, 0, &pidfd, 0, 0);

    if (child == 0)
        become_self(argv, environment, fds, fd_count, ends[1]);
    close_fd(&ends[1]);
    if (child < 0 || TEMP_FAILURE_RETRY(read(outcome, &failure, sizeof failure)) != 0) {
        errno = failure ?: errno;
        return error_errno(err, "cannot start a process");
    }
    *ret_pid = child;
    *ret_pidfd = take_fd(&pidfd);
    return 0;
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
