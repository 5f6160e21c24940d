/* The places in a server's own home and workspace on which grants are mounted. */
#pragma once

#include "store/store.h"

/* Between these, no other start or end of this server changes its folder, and no `reset` does. */
int mountpoints_begin_work(const ServerStore *store, Error *err);
void mountpoints_end_work(const ServerStore *store);

/* Makes them, clearing away whatever the server left in their way, and follows no link. Call it
 * between those two. */
int mountpoints_make(const ServerStore *store, const Plan *plan, const Notifier *notifier,
                     Error *err);

/* Removes them, unless another copy of the server still runs. */
void mountpoints_release(const ServerStore *store);

/* Whether another copy of the server runs. */
bool mountpoints_are_in_use(const ServerStore *store);
