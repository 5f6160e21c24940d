/* The part of the set-up that has to happen inside the sandbox's namespaces.
 *
 * A child joins the user namespace that owns the sandbox's network. We own that user namespace, so
 * this takes no privilege. The child sets up routes, opens sockets and passes them out: a socket
 * stays in the namespace where it was made. Then it exits, or stays as the socket maker. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "policy/policy.h"

typedef enum {
    INSIDE_LISTENER, /* For connections that the server makes. */
    INSIDE_DNS_DATAGRAM,
    INSIDE_DNS_STREAM,
    INSIDE_WATCH, /* See watch.h. */
} InsideRole;

typedef struct {
    InsideRole role;
    int fd; /* Whoever takes it sets this to -1. */
} InsideSocket;

typedef struct {
    struct {
        InsideSocket *items;
        size_t count;
    } sockets;
    bool has_ipv6;
    Error no_gate; /* Its code is 0 unless the sandbox's own namespace had to serve as the gate. */
    pid_t child;   /* 0 once it has gone. */
    int channel;   /* To the socket maker, while `child` is set. */
} Inside;

/* Call inside_clear whether or not this succeeds. */
int inside_set_up(const NetworkPolicy *policy, bool bind_low_ports, int netns_fd, Inside *inside,
                  Error *err);
void inside_clear(Inside *inside);
