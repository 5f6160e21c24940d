#include "net/events.h"

#include <sys/socket.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"

void event_arm(struct event *event)
{
    if (event_add(event, NULL) < 0)
        out_of_memory();
}

void event_arm_for(struct event *event, uint64_t ms)
{
    struct timeval timeout = timeval_from_ms(ms);

    if (event_add(event, &timeout) < 0)
        out_of_memory();
}

void event_set_armed(struct event *event, bool armed)
{
    if (armed)
        event_arm(event);
    else
        event_del(event);
}

void event_drop(struct event **event)
{
    if (*event)
        event_free(*event);
    *event = NULL;
}

bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

void socket_reset(int *fd)
{
    const struct linger at_once = {.l_onoff = 1};

    if (*fd >= 0) /* Should this fail, the close still ends the connection. */
        (void)setsockopt(*fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close_fd(fd);
}
