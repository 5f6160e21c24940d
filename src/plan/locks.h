/* Folders that cannot be entered. A server can lock a folder of its grant so that the next start
 * finds nothing to guard in it, and unlock it then. A copy that is running can do both many times a
 * second. So a refusal is never taken to mean that nothing is there. */
#pragma once

#include "plan/planner.h"

/* Resolves a path that needs a guard. Returns 1 if it exists, or -1. Returns 0 if it does not, or
 * lies in a locked folder, which is then hidden instead. */
int locks_find(Planner *planner, const char *path, Resolved *ret, Error *err);

/* Hides the real path `folder`, which could not be searched. */
int locks_hide(Planner *planner, const char *folder, Error *err);
