/* Where the broker first meets what the server sends out: finds the host that is meant, and applies
 * the rules to it. */
#pragma once

#include "net/broker.h"

typedef struct {
    Broker *broker;
    Ports outward, loopback; /* The ports that have listeners. */
} Entrance;

void entrance_init(Entrance *entrance, Broker *broker);
void entrance_clear(Entrance *entrance);

/* Takes over `client`. */
void entrance_admit(Entrance *entrance, int client);

/* Reports one packet from a watch socket, if it was refused. False if there was none. */
bool entrance_report(Entrance *entrance, int watch_fd);
