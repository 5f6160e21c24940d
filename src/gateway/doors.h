/* The sockets that the gateway listens on. */
#pragma once

#include "base/error.h"
#include "net/host.h"
#include "net/listener.h"

typedef struct {
    Listener *listeners[2];
    bool is_loopback;
    HostText where; /* With the port that the kernel chose, if it was 0. */
} Doors;

/* `address` is ADDRESS:PORT, localhost:PORT, or :PORT for all addresses of both families. */
int doors_check_address(const char *address, Error *err);
int doors_open(const char *address, struct event_base *loop, AcceptFunction *on_accept,
               void *context, Doors *doors, Error *err);
void doors_close(Doors *doors);
