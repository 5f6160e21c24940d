/* One connection through the broker, from its accept to its close. */
#pragma once

#include "net/broker.h"

/* Each of these takes over `client`. */

/* To a host outside that the rules allow. What the client sends is screened. */
void connection_to_outside(Broker *broker, int client, const Attempt *attempt);

/* To a port on the host's loopback, from the server. */
void connection_to_host(Broker *broker, int client, const Attempt *attempt,
                        const Addresses *loopback);

/* To a published port on the sandbox's loopback, from the host. */
void connection_to_sandbox(Broker *broker, int client, const Attempt *attempt, int socket_maker);

/* Whether any connection may still have bytes from the server to deliver. */
bool connections_are_sending(const Broker *broker);

void connections_end_all(Broker *broker);
