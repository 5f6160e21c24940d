/* One run of one server: an event loop that relays its streams, holds it to its limits, carries its
 * network, and ends its whole tree when the client goes. */
#pragma once

#include "policy/policy.h"

/* Returns what `run` exits with, having reported whatever went wrong. */
int supervise(const Policy *policy);
