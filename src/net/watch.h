/* Sees what the kernel refuses by itself in the gate, so that it can be reported: a connection to a
 * port that has no listener, and UDP. Nothing is enforced here. */
#pragma once

#include <stdbool.h>

#include "net/address.h"

/* A raw socket that gets the start of each TCP SYN, or of each UDP datagram. Returns the
 * descriptor, or -1 and errno. */
int watch_socket(int family, int protocol);

/* Reads one packet, and gives its destination. */
bool watch_receive(int fd, Endpoint *ret, int *ret_protocol);
