/* Each limit as the files of cgroup v1 and v2 spell it. */
#pragma once

#include "base/error.h"
#include "limits/limit.h"

enum {
    OWN_PROCESSES = 2 /* bubblewrap's monitor and init are in the cgroup, and not the user's. */
};

/* Whether the host lists any disk, as a cap on disk rates needs. */
bool host_shows_disks(void);

/* Sets one limit, which must not be UNLIMITED. Memory must be set before swap. */
int cgroup_set(int folder_fd, Means means, const LimitsPolicy *policy, Limit limit, Error *err);

/* In a cpu cgroup, nice ranks a process only among its fellows. This ranks the cgroup likewise. */
int cgroup_set_nice(int folder_fd, Means means, int nice, Error *err);
