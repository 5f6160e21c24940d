/* A ruleset's three stages as one list, for a format whose rules have no order. */
#pragma once

#include "plan/seccomp/rules.h"

/* Adds rules to `flat` that, with the ruleset's `otherwise`, give its verdicts. */
int ruleset_flatten(const Ruleset *ruleset, CallRules *flat, Error *err);
