#include "net/listener.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "net/events.h"

enum {
    BACKLOG = 4096,
    PAUSE_MS = 100,
};

struct Listener {
    int fd;
    struct event *readable;
    struct event *pause;
    AcceptFunction *on_accept;
    void *context;
};

int listener_socket(const Endpoint *endpoint, int type)
{
    const int on = 1;
    int family = address_family(&endpoint->address);
    AUTO_CLOSE int fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    SocketAddress address;
    socklen_t size = endpoint_to_socket(endpoint, &address);

    if (fd < 0 ||
        (family == AF_INET6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on) < 0) ||
        (type == SOCK_STREAM && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0) ||
        bind(fd, &address.any, size) < 0 || (type == SOCK_STREAM && listen(fd, BACKLOG) < 0))
        return -1;
    return take_fd(&fd);
}

bool lacks_ipv6(const Endpoint *endpoint)
{
    return !address_is_ipv4(&endpoint->address) &&
           (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL);
}

static void on_readable(int fd, short what, void *context)
{
    Listener *listener = context;
    int accepted = accept4(fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    (void)what;
    if (accepted >= 0) {
        listener->on_accept(listener->context, accepted);
    } else if (!would_block() && errno != ECONNABORTED) {
        /* Short of descriptors or memory. The socket stays readable, so the loop would spin. */
        event_del(listener->readable);
        event_arm_for(listener->pause, PAUSE_MS);
    }
}

static void on_pause_over(int fd, short what, void *context)
{
    Listener *listener = context;

    (void)fd, (void)what;
    event_arm(listener->readable);
}

Listener *listener_new(struct event_base *loop, int fd, AcceptFunction *on_accept, void *context)
{
    Listener *listener = xcalloc(1, sizeof *listener);

    *listener = (Listener){
        .fd = fd,
        .readable = must_have(event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, listener)),
        .pause = must_have(evtimer_new(loop, on_pause_over, listener)),
        .on_accept = on_accept,
        .context = context,
    };
    event_arm(listener->readable);
    return listener;
}

void listener_free(Listener *listener)
{
    if (!listener)
        return;
    event_free(listener->readable);
    event_free(listener->pause);
    close_fd(&listener->fd);
    free(listener);
}
