#include "supervisor/relay_port.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <termios.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

enum {
    WRITE_PIECES_MAX = 16,
    WIDE_PIPE = 8 * PORT_CHUNK,
    TERMINAL_ROOM = 256, /* What a terminal that polls as writable takes at once. */
    BACKGROUND_RETRY_MS = 200,
};

/* With epoll, adding an event on a descriptor that it has accepted fails only for lack of memory.
 */
static void add_event(struct event *event, const struct timeval *timeout)
{
    if (event_add(event, timeout) < 0)
        out_of_memory();
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
    Port *port = context;

    (void)fd;
    if (what & EV_TIMEOUT)
        port->is_watched = false;
    port->is_ready = true;
    port->loop->wake(port->loop->context);
}

static void on_hangup(evutil_socket_t fd, short what, void *context)
{
    Port *port = context;

    (void)fd;
    (void)what;
    port->has_hung_up = true;
    port->loop->wake(port->loop->context);
}

static void make_events(Port *port, const PortLoop *loop, short direction)
{
    port->loop = loop;
    port->is_ready = direction == EV_WRITE;
    port->readiness =
        must_have(event_new(loop->base, port->fd, (short)(direction | EV_PERSIST), on_ready, port));
    port->retry = must_have(evtimer_new(loop->base, on_ready, port));
}

/* libevent cannot wait for a hang-up alone, but it can wait on an epoll instance that does.
 * Fails with EPERM for what epoll refuses. */
static int watch_hangup(Port *port, short direction)
{
    struct epoll_event wanted = {.events = direction == EV_READ ? EPOLLRDHUP : 0};

    port->hangup_fd = epoll_create1(EPOLL_CLOEXEC);
    if (port->hangup_fd < 0 || epoll_ctl(port->hangup_fd, EPOLL_CTL_ADD, port->fd, &wanted) < 0) {
        close_fd(&port->hangup_fd);
        return -1;
    }
    port->hangup =
        must_have(event_new(port->loop->base, port->hangup_fd, EV_READ, on_hangup, port));
    add_event(port->hangup, NULL);
    return 0;
}

/* A description of our own for the same pipe or terminal, or -1, as for another user's. The old one
 * stays the one to watch: a FIFO opened after its writer has left never reports the hang-up. */
static int open_anew(const Port *port, short direction)
{
    int mode = direction == EV_READ ? O_RDONLY : O_WRONLY;
    unsigned number;
    char path[32];

    /* Opening a terminal's master side would make another terminal. */
    if (!port->is_pipe && (!port->is_terminal || ioctl(port->fd, TIOCGPTN, &number) == 0))
        return -1;
    text_format(path, sizeof path, "/proc/self/fd/%d", port->fd);
    return open(path, mode | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

int port_borrow(Port *port, const PortLoop *loop, int fd, short direction, Error *err)
{
    struct stat status;
    int flags = fcntl(fd, F_GETFL);

    if (flags < 0 || fstat(fd, &status) < 0)
        return error_errno(err, "cannot use descriptor %d", fd);
    port->fd = fd;
    port->kind = PORT_FILE;
    port->is_pipe = S_ISFIFO(status.st_mode);
    port->is_terminal = S_ISCHR(status.st_mode) && isatty(fd);
    make_events(port, loop, direction);

    /* One that is open the wrong way, as nohup leaves its input, fails at the first transfer. */
    if ((flags & O_PATH) || (flags & O_ACCMODE) == (direction == EV_READ ? O_WRONLY : O_RDONLY) ||
        S_ISREG(status.st_mode))
        return 0;
    if (watch_hangup(port, direction) < 0)
        return errno == EPERM ? 0 : error_errno(err, "cannot watch descriptor %d", fd);
    if (S_ISSOCK(status.st_mode)) {
        port->kind = PORT_SOCKET;
        return 0;
    }
    port->own_fd = open_anew(port, direction);
    port->kind = port->own_fd >= 0 ? PORT_DIRECT : PORT_POLLED;
    return 0;
}

int port_adopt(Port *port, const PortLoop *loop, int *fd, short direction, Error *err)
{
    if (fcntl(*fd, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, "cannot use a pipe to the server");
    port->kind = PORT_DIRECT;
    port->own_fd = take_fd(fd);
    port->fd = port->own_fd;
    make_events(port, loop, direction);
    return 0;
}

void port_close(Port *port)
{
    struct event *events[] = {port->readiness, port->retry, port->hangup};

    for (size_t i = 0; i < ARRAY_LEN(events); i++) {
        if (events[i])
            event_free(events[i]);
    }
    close_fd(&port->hangup_fd);
    close_fd(&port->own_fd);
    *port = PORT_CLOSED;
}

void port_widen(Port *port)
{
    if (!port_is_open(port) || port->is_widened)
        return;
    port->is_widened = true;
    (void)fcntl(port->fd, F_SETPIPE_SZ, WIDE_PIPE); /* A refusal costs only speed. */
}

void port_watch(Port *port, bool wanted)
{
    if (!port_is_open(port) || port->is_watched == wanted)
        return;
    port->is_watched = wanted;
    if (!wanted) {
        event_del(port->readiness);
        event_del(port->retry);
    } else if (port->kind == PORT_FILE) {
        add_event(port->retry, &(struct timeval){0}); /* Lets the loop's other events run first. */
    } else {
        add_event(port->readiness, NULL);
    }
}

static bool polls_ready(const Port *port, short events)
{
    return poll(&(struct pollfd){.fd = port->fd, .events = events}, 1, 0) > 0;
}

/* Reading would stop a background job, for input that its command may never want. */
static bool defer_to_foreground(Port *port)
{
    pid_t foreground = port->is_terminal ? tcgetpgrp(port->fd) : -1;

    if (foreground <= 0 || foreground == getpgrp() || tcgetsid(port->fd) != getsid(0))
        return false;

    struct timeval delay = timeval_from_ms(BACKGROUND_RETRY_MS);

    port_watch(port, false);
    add_event(port->retry, &delay);
    port->is_watched = true;
    return true;
}

/* In UTF-8, the second set of control codes is C2 80 to C2 9F, which two reads may share. */
static void defuse(Port *port, char *bytes, size_t size)
{
    for (size_t i = 0; i < size; port->last_defused = bytes[i++]) {
        unsigned char byte = (unsigned char)bytes[i];

        if ((iscntrl(byte) && byte != '\t' && byte != '\n' && byte != '\r') ||
            (port->last_defused == '\xc2' && byte >= 0x80 && byte <= 0x9f))
            bytes[i] = '?';
    }
}

size_t port_read(Port *port, char *buffer, size_t size)
{
    ssize_t got;

    port->is_ready = false;
    if (!port_is_open(port) || defer_to_foreground(port) ||
        (port->kind == PORT_POLLED && !polls_ready(port, POLLIN)))
        return 0;
    do {
        if (port->kind == PORT_SOCKET)
            got = recv(port->fd, buffer, size, MSG_DONTWAIT);
        else
            got = read(port->kind == PORT_DIRECT ? port->own_fd : port->fd, buffer, size);
    } while (got < 0 && errno == EINTR);
    if (got > 0 && port->is_defused)
        defuse(port, buffer, (size_t)got);
    if (got > 0)
        return (size_t)got;
    if (got == 0 || errno != EAGAIN)
        port_close(port);
    return 0;
}

static ssize_t write_some(const Port *port, struct evbuffer *queue)
{
    struct iovec pieces[WRITE_PIECES_MAX];
    int found = evbuffer_peek(queue, -1, NULL, pieces, WRITE_PIECES_MAX);
    int count = found < WRITE_PIECES_MAX ? found : WRITE_PIECES_MAX;

    if (port->kind == PORT_SOCKET) {
        struct msghdr message = {.msg_iov = pieces, .msg_iovlen = (size_t)count};

        return sendmsg(port->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    if (port->kind != PORT_POLLED)
        return writev(port->kind == PORT_DIRECT ? port->own_fd : port->fd, pieces, count);
    if (!polls_ready(port, POLLOUT)) {
        errno = EAGAIN;
        return -1;
    }

    size_t room = port->is_pipe ? PIPE_BUF : TERMINAL_ROOM;

    return write(port->fd, pieces[0].iov_base, pieces[0].iov_len < room ? pieces[0].iov_len : room);
}

void sink_init(Sink *sink)
{
    *sink = (Sink){.port = PORT_CLOSED, .queue = must_have(evbuffer_new())};
}

void sink_clear(Sink *sink)
{
    port_close(&sink->port);
    evbuffer_free(sink->queue);
}

void sink_flush(Sink *sink, uint64_t now)
{
    Port *port = &sink->port;

    if (port->has_hung_up) {
        sink->error = EPIPE;
        port_close(port);
    }
    while (port->is_ready && sink_queued(sink) > 0) {
        ssize_t written = write_some(port, sink->queue);

        if (written > 0) {
            evbuffer_drain(sink->queue, (size_t)written);
            sink->is_stalled = false;
        } else if (written == 0 || errno == EAGAIN) {
            port->is_ready = false;
        } else if (errno != EINTR) {
            sink->error = errno;
            port_close(port);
        }
    }
    if (!port_is_open(port))
        evbuffer_drain(sink->queue, sink_queued(sink));
    if (!sink->is_stalled)
        sink->stalled_since = now;
    sink->is_stalled = sink_queued(sink) > 0;
    port_watch(port, sink->is_stalled);
}
