#pragma once

#include "plan/plan.h"

/* Sends init its settings, what to check, and what to start. See base/init_protocol.h. */
int instructions_send(const Plan *plan, const int stdio[3], int control, Error *err);

/* Whether a file system that the back end makes must be remounted read-only, as init will check. */
bool mount_needs_sealing(const Plan *plan, const Mount *mount);
