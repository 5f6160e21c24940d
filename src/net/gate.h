/* The gate: a network namespace in which every address is local, so that one listener on a port
 * takes the connections to that port of any host.
 *
 * A veth pair joins it to the sandbox's namespace, whose default route leads there. It has no other
 * device, so no packet goes further. Keeping it apart leaves all of the sandbox's own ports free.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Both start in the sandbox's namespace, and need CAP_NET_ADMIN and CAP_SYS_ADMIN over it. */

/* Makes the gate and moves into it. After a failure the caller may be in either namespace. */
int gate_enter_new(int sandbox_fd, bool *ret_has_ipv6, Error *err);

/* For a kernel that cannot do that: the sandbox's own namespace serves as the gate. */
int gate_make_here(bool *ret_has_ipv6, Error *err);
