/* A run's temporary folders in STORE/tmp, for the back ends that cannot mount a /tmp. */
#pragma once

#include "plan/plan.h"

typedef struct {
    char *path; /* NULL where there are none. */
    int lock;   /* Tells other runs that this one lives. */
} TempFolders;

/* Makes the plan's, and removes those of dead runs. */
int temp_folders_make(const Plan *plan, TempFolders *ret, Error *err);

/* For when the server is gone. May be called again. */
void temp_folders_remove(TempFolders *temp);

/* Leaves them to a fork of this process. */
void temp_folders_disown(TempFolders *temp);
