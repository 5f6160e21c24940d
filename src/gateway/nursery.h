/* A run can divide its v2 cgroup only if it is alone in it. So where the gateway's own cgroup is
 * delegated to it, the gateway steps aside into a leaf, and gives each worker a cgroup of its own.
 */
#pragma once

#include "limits/cgroup/delegation.h"

typedef struct {
    char *folder; /* NULL where there is no such cgroup: each run then finds its own means. */
    Delegation delegation;
} Nursery;

int nursery_open(Nursery *nursery, Error *err);
void nursery_close(Nursery *nursery);

/* Gives NULL where the nursery has no folder. */
int nursery_make(const Nursery *nursery, const char *name, CgroupFolder **ret, Error *err);

/* Takes NULL. Never waits: what is still dying goes with a later one. */
void nursery_release(const Nursery *nursery, CgroupFolder *cgroup);
