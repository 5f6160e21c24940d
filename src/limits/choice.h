/* Choosing the means for each limit, from the policy and what the host offers. */
#pragma once

#include "limits/cgroup/offer.h"
#include "limits/survey.h"

/* Looks at the host, unless the policy forbids cgroups. The caller clears `ret_own`. */
void choice_look(const LimitsPolicy *policy, OwnCgroups *ret_own, Offer *ret_offer);

void choice_make(const LimitsPolicy *policy, const Offer *offer, Survey *ret);

/* Hands one limit from a cgroup that failed it to whatever is left. */
void choice_fall_back(const LimitsPolicy *policy, const Offer *offer, Limit limit, Survey *survey);

/* Whether a limit is set, and would matter, but nothing can honour it. */
bool choice_has_no_effect(const LimitsPolicy *policy, const Survey *survey, Limit limit);

/* Fails, with cause and mend, if the choice does not satisfy `enforcement: kernel`. */
int choice_check(const LimitsPolicy *policy, const Survey *survey, Error *err);
