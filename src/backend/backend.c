#include "backend/backend.h"

static const Backend *const BACKENDS[ISOLATION_COUNT] = {
    [ISOLATION_BUBBLEWRAP] = &BUBBLEWRAP_BACKEND, [ISOLATION_FIREJAIL] = &FIREJAIL_BACKEND,
    [ISOLATION_LANDLOCK] = &LANDLOCK_BACKEND,     [ISOLATION_CONTAINER] = &CONTAINER_BACKEND,
    [ISOLATION_NONE] = &UNCONFINED_BACKEND,
};

int backend_check(const Plan *plan, Error *err)
{
    const Backend *backend = BACKENDS[plan->isolation];

    if (plan->obstacle) {
        *err = *plan->obstacle;
        return -1;
    }
    return backend->check ? backend->check(plan, err) : 0;
}

int backend_probe(const Plan *plan, Error *err)
{
    const Backend *backend = BACKENDS[plan->isolation];

    if (backend_check(plan, err) < 0)
        return -1;
    return backend->probe ? backend->probe(plan, err) : 0;
}

int backend_start(const Plan *plan, const Launch *launch, Sandbox *ret, Error *err)
{
    return BACKENDS[plan->isolation]->start(plan, launch, ret, err);
}
