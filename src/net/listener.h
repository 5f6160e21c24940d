#pragma once

#include <event2/event.h>

#include "net/address.h"

typedef struct Listener Listener;

/* Takes over `fd`, a connection that does not block. */
typedef void AcceptFunction(void *context, int fd);

/* A socket of `type` that does not block, bound, and listening if it is a stream. Returns the
 * descriptor, or -1 and errno. */
int listener_socket(const Endpoint *endpoint, int type);

/* Whether errno, from the above, means that there is no IPv6 here. */
bool lacks_ipv6(const Endpoint *endpoint);

/* Takes over `fd`. */
Listener *listener_new(struct event_base *loop, int fd, AcceptFunction *on_accept, void *context);
void listener_free(Listener *listener);
