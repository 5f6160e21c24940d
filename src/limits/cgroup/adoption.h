/* The cgroups that a container engine has made. They are only read, and nothing that the engine was
 * asked for is taken on trust. */
#pragma once

#include "limits/cgroup/cgroups.h"
#include "limits/survey.h"

/* What would enforce each limit if the engine has the controllers. Fails as limits_survey does. */
int limits_survey_for_engine(const LimitsPolicy *policy, Survey *ret, Error *err);

/* Opens the cgroups of the process `init`, and fills in which limits they are seen to hold. */
void cgroups_adopt(Cgroups *cgroups, pid_t init, const LimitsPolicy *policy, Offer *ret_offer,
                   Survey *ret_survey);
