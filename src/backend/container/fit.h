/* A plan fitted to an image, and to what an engine can mount. */
#pragma once

#include "backend/container/berth.h"
#include "backend/container/image.h"
#include "plan/container.h"

typedef struct {
    /* A copy that owns only its command, variables, folder and mounts. Those are binds, volumes,
     * tmpfs, /proc and /dev. */
    Plan plan;
    StrList host_mounts; /* The host's mount points. */
    char *init, *socket; /* Where the container has them. */
} Fit;

/* `socket` is the path of the one for init. Call fit_clear whether or not this succeeds. */
int fit_make(const Plan *plan, const Image *image, const Berth *berth, const char *socket, Fit *fit,
             Error *err);
void fit_clear(Fit *fit);
