/* A back end turns a plan into a sandbox whose first process is mcpcage-init. */
#pragma once

#include "backend/sandbox.h"
#include "plan/plan.h"

typedef struct {
    const char *name;

    /* Whether it can enforce `plan` on this host, as far as can be told without trying. */
    int (*check)(const Plan *plan, Error *err);

    /* On success, init has checked the sandbox and waits for sandbox_go.
     * ESTALE means that files changed under the plan, and that a new one may work. */
    int (*start)(const Plan *plan, const Launch *launch, Sandbox *ret, Error *err);
} Backend;

extern const Backend BUBBLEWRAP_BACKEND;

int backend_choose(const Plan *plan, const Backend **ret, Error *err);
