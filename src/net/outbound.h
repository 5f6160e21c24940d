/* Reaches a host that the rules allow: looks it up, judges each of its addresses, and dials it or
 * the upstream proxy. Whatever stops it is reported here. */
#pragma once

#include "net/broker.h"

typedef struct Outbound Outbound;

typedef struct {
    int fd; /* -1 if it failed. The receiver takes it over. */
    bool is_direct;
    Address dialled;        /* If it is direct. */
    const Proxy *forwarder; /* Set if `fd` leads to a proxy that expects HTTP requests. */
} Reached;

/* Called once, perhaps within outbound_start. It may free the outbound. */
typedef void ReachedFunction(void *context, const Reached *reached);

/* `client` is only peeked at, to tell plain HTTP from the rest when there is a proxy. */
Outbound *outbound_new(Broker *broker, const Attempt *attempt, int client, ReachedFunction *on_done,
                       void *context);
void outbound_start(Outbound *outbound);

/* Warns if a dial's `failure` is our own lack of descriptors: once, since a server can repeat it.
 */
void outbound_note_failure(Broker *broker, int failure);

/* Frees *outbound unless it is NULL, and sets it to NULL. */
void outbound_drop(Outbound **outbound);
