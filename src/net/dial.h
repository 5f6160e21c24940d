/* Connects to the first of several addresses that answers. A further attempt starts when one fails
 * or is slow, and the two families take turns (RFC 8305). */
#pragma once

#include <event2/event.h>

#include "net/address.h"

typedef struct Dial Dial;

typedef struct {
    Addresses addresses;
    uint16_t port;
    int socket_maker; /* Its channel, to dial inside the sandbox; or -1. */

    /* Called once, from the loop; it may free the dial. It takes over `fd`, or gets -1 and the
     * errno value of the failure. */
    void (*on_done)(void *context, int fd, const Address *address, int failure);
    void *context;
} DialRequest;

Dial *dial_start(struct event_base *loop, const DialRequest *request);

/* Frees *dial unless it is NULL, and sets it to NULL. */
void dial_drop(Dial **dial);
