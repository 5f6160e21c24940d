#include "base/process.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"

enum {
    KILL_TIMEOUT_MS = 1000
};

int process_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

static bool ends_within(pid_t child, int timeout_ms)
{
    AUTO_CLOSE int fd = process_open(child);
    struct pollfd ended = {.fd = fd, .events = POLLIN};

    return fd >= 0 && TEMP_FAILURE_RETRY(poll(&ended, 1, timeout_ms)) > 0;
}

void process_reap(pid_t child, int timeout_ms)
{
    if (!ends_within(child, timeout_ms)) {
        /* Its pid cannot have been reused, since it has not been reaped. */
        (void)kill(-child, SIGKILL);
        (void)kill(child, SIGKILL);
        (void)ends_within(child, KILL_TIMEOUT_MS);
    }
    (void)waitpid(child, NULL, WNOHANG | __WALL);
}
