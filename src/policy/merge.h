/* From levels to a policy: precedence, and the rules that tie options together. */
#pragma once

#include "policy/level.h"
#include "policy/policy.h"
#include "policy/problems.h"

/* A policy with no option set. */
Policy *policy_new(const char *home);

/* Applies the built-in defaults, the profile, and then `levels`, lowest precedence first. */
void policy_merge(Policy *policy, const Level *const *levels, size_t count, Problems *problems);

/* Finds the wrong values of a level that is not in use. What could be right at another time, or in
 * another version, passes: an unset variable, and an option that is not available. */
void level_validate(const Level *level, const char *home, Problems *problems);

/* In isolation.c. For when the levels are merged: reconciles applySandboxing with the type,
 * and tidies the fallbacks. */
void isolation_settle(Policy *policy, const Level *const *levels, size_t count, Problems *problems);
