/* /dev for a server that root starts. Device nodes belong to root, so such a server could change
 * the mode of the host's own. Both of these are for a mount namespace that the host does not see.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Makes `folder` a read-only /dev with nodes of its own, which also saves bubblewrap six mounts.
 * Returns false where that is forbidden, as it is in a user namespace. */
bool devices_make(const char *folder);

/* Makes the host's nodes read-only mounts, which bubblewrap cannot do without disabling them. */
int devices_seal(Error *err);
