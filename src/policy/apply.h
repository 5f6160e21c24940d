#pragma once

#include "policy/level.h"
#include "policy/policy.h"

/* Reads a setting into the policy: it replaces a scalar, or joins a list. */
int setting_apply(Policy *policy, const Level *level, const Setting *setting, Error *err);

/* Frees what the policy holds for an option, and forgets where it came from. */
void option_reset(Policy *policy, const Option *option);
