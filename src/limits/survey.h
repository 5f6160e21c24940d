/* What would enforce each limit on this host. A survey changes nothing. */
#pragma once

#include "base/error.h"
#include "limits/limit.h"
#include "policy/policy.h"

typedef struct {
    const char *key; /* limits.memory */
    Means means;
    const char *note; /* Static. What a weaker means cannot do, or NULL. */
} SurveyEntry;

typedef struct {
    SurveyEntry limits[LIMIT_COUNT];
} Survey;

/* Always fills `ret`. Fails where a run would be refused, with the same cause and mend. */
int limits_survey(const LimitsPolicy *policy, Survey *ret, Error *err);
