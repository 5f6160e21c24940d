/* One descriptor of any kind, read or written without blocking.
 *
 * O_NONBLOCK belongs to the open file description, which the client's descriptors share with other
 * processes, and nobody could take it off again after a SIGKILL. So it is never set on them. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

enum {
    PORT_CHUNK = 64 << 10 /* The size of a read, and of a queue that counts as full. */
};

typedef enum {
    PORT_DIRECT, /* A non-blocking description that is ours alone, perhaps opened anew. */
    PORT_SOCKET, /* MSG_DONTWAIT. */
    PORT_FILE,   /* Always ready, and refused by epoll: a regular file, or /dev/null. */
    PORT_POLLED, /* Could not be opened anew: asked with poll() before each small transfer. */
} PortKind;

typedef struct {
    struct event_base *base;
    void (*wake)(void *context); /* Called when a port has become ready or has hung up. */
    void *context;
} PortLoop;

typedef struct {
    const PortLoop *loop;
    PortKind kind;
    int fd;     /* What is watched; negative once closed. */
    int own_fd; /* What a PORT_DIRECT transfers on. */
    bool is_pipe, is_terminal;
    bool is_widened;
    bool is_defused; /* What is read has a '?' for each control code but tabs and line ends. */
    char last_defused;
    bool is_ready, is_watched;
    bool has_hung_up; /* The other end is closed, though bytes may be left to read. */
    struct event *readiness, *retry, *hangup;
    int hangup_fd;
} Port;

#define PORT_CLOSED ((Port){.fd = -1, .own_fd = -1, .hangup_fd = -1})

/* `direction` is EV_READ or EV_WRITE. The first borrows `fd`; the second takes over a pipe's end.
 */
int port_borrow(Port *port, const PortLoop *loop, int fd, short direction, Error *err);
int port_adopt(Port *port, const PortLoop *loop, int *fd, short direction, Error *err);
void port_close(Port *port);

static inline bool port_is_open(const Port *port)
{
    return port->fd >= 0;
}

/* Lets a pipe to the server hold several chunks, so that both ends sleep less often. A user's pipes
 * share one allowance of memory, so this is only for one that has been seen to carry much. */
void port_widen(Port *port);

/* Whether to set `is_ready`, and wake, when a transfer would succeed. */
void port_watch(Port *port, bool wanted);

/* Returns the bytes read, or 0 if there are none for now. The port closes at the end or on an
 * error. Clears `is_ready`. */
size_t port_read(Port *port, char *buffer, size_t size);

/* A port to write to, with its queue. Once the port is closed, what is queued is discarded. */
typedef struct {
    Port port;
    struct evbuffer *queue;
    bool is_stalled;
    uint64_t stalled_since; /* When it last took a byte, or first refused one. */
    int error;              /* The errno that closed it. */
} Sink;

void sink_init(Sink *sink);
void sink_clear(Sink *sink);

/* Writes what the port takes now, and watches it while more is queued. */
void sink_flush(Sink *sink, uint64_t now);

static inline size_t sink_queued(const Sink *sink)
{
    return evbuffer_get_length(sink->queue);
}

static inline bool sink_is_full(const Sink *sink)
{
    return sink_queued(sink) >= PORT_CHUNK;
}
