/* The places in a server's own home and workspace on which grants are mounted. */
#pragma once

#include "store/store.h"

/* Makes them, clearing away whatever the server left in their way, and follows no link. The
 * caller holds LOCK_WORKING. EBUSY: another copy may need one as it is. */
int mountpoints_make(const ServerStore *store, const Plan *plan, const Notifier *notifier,
                     Error *err);

/* Removes them, unless another copy of the server still runs. */
void mountpoints_release(const ServerStore *store);
