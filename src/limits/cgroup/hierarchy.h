/* Where this process's own cgroups are in the file system. */
#pragma once

#include <sys/types.h>

#include "limits/limit.h"

typedef enum {
    CONTROLLER_CPU,
    CONTROLLER_MEMORY,
    CONTROLLER_IO,
    CONTROLLER_PIDS,
    CONTROLLER_COUNT
} Controller;

/* Each is NULL where the hierarchy is not mounted, or the mount does not reach our cgroup. */
typedef struct {
    char *v1[CONTROLLER_COUNT]; /* Equal paths for controllers that are mounted together. */
    char *v2;
    char *v2_mount;
} OwnCgroups;

const char *controller_name(Controller controller); /* As cgroup v2 spells it. */

/* CONTROLLER_COUNT for a limit that is no cgroup's business. */
Controller controller_for(Limit limit);

void own_cgroups_find(OwnCgroups *ret);
void cgroups_find_of(pid_t pid, OwnCgroups *ret); /* Another process's; 0 is this one. */

/* The same, from the texts of /proc/self/cgroup and /proc/self/mountinfo. */
void own_cgroups_parse(const char *membership, const char *mountinfo, OwnCgroups *ret);

void own_cgroups_clear(OwnCgroups *own);

#define AUTO_OWN_CGROUPS __attribute__((cleanup(own_cgroups_clear)))
