/* The folder of a cgroup of ours, named mcpcage-NAME-RANDOM.
 *
 * Its maker holds a lock on it for life. So a folder that can be locked is a dead run's, whichever
 * pid namespace that ran in and whoever has its pid now. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

typedef struct {
    int parent_fd, fd;
    char *name;
} CgroupFolder;

/* A new name of that form. The caller frees it. */
char *cgroup_unique_name(const char *name);

int cgroup_folder_make(const char *parent, const char *name, CgroupFolder **ret, Error *err);

/* Waits a moment for processes that are still dying. Returns whether it is gone; if not, a later
 * sweep does it. */
bool cgroup_folder_remove(const CgroupFolder *folder);

void cgroup_folder_free(CgroupFolder *folder);

/* Removes the empty cgroups that dead runs left in `parent`. Given the name of a server that is
 * `starting`, looks only at its share of them. */
void cgroup_folder_sweep(const char *parent, const char *starting);
