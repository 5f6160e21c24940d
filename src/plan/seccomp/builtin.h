/* What the built-in filter allows and refuses. */
#pragma once

#include "base/strlist.h"
#include "plan/seccomp/rules.h"
#include "policy/policy.h"

/* The server's list of calls, and the checks on their arguments. */
void builtin_add_calls(Ruleset *ruleset);
void builtin_add_guards(Ruleset *ruleset);

/* The server's rules as `policy` adjusts them. Loads libseccomp. */
int ruleset_of_policy(const SeccompPolicy *policy, const char *profile_text, Ruleset *ruleset,
                      StrList *warnings, Error *err);

/* Calls that are refused, wholly or for some arguments, for one reason. */
typedef struct {
    const char *risk;  /* Completes "the server may ...". */
    const char *names; /* Separated by spaces. */
} CallGroup;

/* Both end with an empty group. */
extern const CallGroup REFUSED_CALLS[];
extern const CallGroup GUARDED_CALLS[];
