/* A flow from the server to the outside that lets no byte by before the inspector has placed it,
 * and no site's name by before it has been judged. Bodies and ciphertext are still spliced. */
#pragma once

#include <event2/buffer.h>

#include "net/broker.h"
#include "net/inspect.h"

typedef struct {
    Broker *broker;
    const Attempt *attempt;
    const Address *dialled; /* NULL behind a proxy. */
    const Proxy *forwarder; /* The proxy that takes each request, or NULL. */

    Inspector inspector;
    struct evbuffer *held;    /* Read, but not placed yet. */
    struct evbuffer *cleared; /* Placed, but not sent yet. */
    size_t cleared_early;     /* How many of the held bytes were copied to `cleared` already. */
    bool needs_more;
    size_t charged; /* Its share of the broker's screened_size. */
} Screen;

/* The caller has filled the first four members. */
void screen_start(Screen *screen);
void screen_clear(Screen *screen);

/* As flow_move, whose allowance it manages. FLOW_PAUSED waits for the far side's first answer. A
 * refusal is reported, sets *ret_refused, and gives FLOW_FAILED. */
FlowState screen_move_out(Screen *screen, Flow *flow, bool *ret_refused);

/* The same for the flow the other way, of which the inspector hears what it wants. */
FlowState screen_move_in(Screen *screen, Flow *flow);

/* Whether bytes wait here for more to come. */
bool screen_is_holding(const Screen *screen);
