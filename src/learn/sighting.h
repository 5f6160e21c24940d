/* From a path that a server names in its sandbox to what it wants of the host's files. */
#pragma once

#include "learn/record.h"
#include "plan/plan.h"

/* Beside the uses of a record. They end up as uses of the path, or of its folder. */
enum {
    TRY_CREATE = 1 << 16, /* If it is not there. */
    TRY_NAME = 1 << 17,   /* Making, removing or replacing its name. */
};

typedef struct {
    const Plan *plan;
    Record *record;
    int root_fd; /* The sandbox's. */
} Viewpoint;

/* For before the call is made. `path` is absolute. Returns whether the record has changed.
 * Only paths that the host has are recorded, so made-up names take no room. */
bool sighting_note(const Viewpoint *view, const char *path, unsigned tries);
