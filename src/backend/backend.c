#include "backend/backend.h"

int backend_choose(const Plan *plan, const Backend **ret, Error *err)
{
    if (BUBBLEWRAP_BACKEND.check(plan, err) < 0)
        return -1;
    *ret = &BUBBLEWRAP_BACKEND;
    return 0;
}
