/* The process that stays in the sandbox's network namespace while a port is published.
 *
 * Only a socket made in there can reach the server's listener, so this one makes them on request.
 * It holds one descriptor, can do nothing else, and ends when the supervisor's end of that closes.
 * It is outside the sandbox's PID namespace, where the server cannot see it. */
#pragma once

#include "base/error.h"

int socket_maker_confine(int channel, Error *err);
void socket_maker_serve(int channel);

/* The supervisor's side. Returns a TCP socket that does not block, or -1 and errno. */
int socket_maker_request(int channel, int family);
