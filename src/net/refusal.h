/* Turns away a connection that has been accepted, with a reset.
 *
 * The reset waits for the client's first bytes, for a short while at most. Clients seldom meet one
 * straight after connecting, and some miss it: the first fetch() of Node 20 then hangs for ever. */
#pragma once

#include <event2/event.h>

enum {
    REFUSALS_MAX = 128 /* Any more are reset at once. */
};

/* Starts zeroed. */
typedef struct {
    struct event *waiting[REFUSALS_MAX];
} Refusals;

/* Takes over `client`. */
void refuse(Refusals *refusals, struct event_base *loop, int client);
void refusals_clear(Refusals *refusals);
