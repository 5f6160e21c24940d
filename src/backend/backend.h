/* A back end turns a plan into a sandbox whose first process is mcpcage-init. */
#pragma once

#include "backend/sandbox.h"
#include "plan/plan.h"

typedef struct {
    /* Whether it can enforce `plan` on this host, as far as a start can tell at no cost.
     * May be NULL. */
    int (*check)(const Plan *plan, Error *err);

    /* Finds by trying what a start would only find by failing. For `explain`, never for a start.
     * Leaves nothing behind. May be NULL. */
    int (*probe)(const Plan *plan, Error *err);

    /* On success, init has checked the sandbox and waits for sandbox_go. Any failure leads to the
     * next back end, except ESTALE: files changed under the plan, and a new one may work. */
    int (*start)(const Plan *plan, const Launch *launch, Sandbox *ret, Error *err);
} Backend;

extern const Backend BUBBLEWRAP_BACKEND;
extern const Backend FIREJAIL_BACKEND;
extern const Backend LANDLOCK_BACKEND;
extern const Backend UNCONFINED_BACKEND;
extern const Backend CONTAINER_BACKEND;

/* Each uses the back end that the plan was made for. */
int backend_check(const Plan *plan, Error *err);
int backend_probe(const Plan *plan, Error *err); /* Includes the check. */
int backend_start(const Plan *plan, const Launch *launch, Sandbox *ret, Error *err);
