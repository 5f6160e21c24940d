#include "base/helper.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/process.h"

pid_t helper_fork(Helper *ret)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;

    AUTO_CLOSE int parents = ends[0];
    AUTO_CLOSE int childs = ends[1];
    pid_t child = fork();

    if (child >= 0)
        *ret = (Helper){child, take_fd(child ? &parents : &childs)};
    return child;
}

bool helper_hear(const Helper *helper, void *message, size_t size, int timeout_ms)
{
    struct pollfd readable = {.fd = helper->fd, .events = POLLIN};

    return TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_ms)) > 0 &&
           recv(helper->fd, message, size, 0) == (ssize_t)size;
}

void helper_end(Helper *helper, int timeout_ms)
{
    close_fd(&helper->fd);
    if (helper->pid)
        process_reap(helper->pid, timeout_ms);
    helper->pid = 0;
}
