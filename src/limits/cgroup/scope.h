/* Asking systemd for a cgroup of our own: the system's manager for root, else the user's. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Whether a manager's socket and libsystemd are there. Speaks to nobody. */
bool scope_is_possible(void);

/* The manager's cgroup, whose controllers a scope can have. The caller frees it. */
char *scope_manager_cgroup(const char *v2_mount);

/* Moves this process into a new, delegated scope, and gives that cgroup's folder. systemd removes
 * the scope, with all below it, when its last process has gone. The wait is bounded. */
int scope_join(const char *name, char **ret_folder, Error *err);
