/* What the built-in filters allow and refuse. */
#pragma once

#include "base/strlist.h"
#include "plan/seccomp/rules.h"

/* The server's list of calls, and the checks on their arguments. */
void builtin_add_calls(Ruleset *ruleset);
void builtin_add_guards(Ruleset *ruleset);

void builtin_add_supervisor(Ruleset *ruleset, bool may_inspect);

/* Calls that are refused, wholly or for some arguments, for one reason. */
typedef struct {
    const char *risk;  /* Completes "the server may ...". */
    const char *names; /* Separated by spaces. */
} CallGroup;

/* Both end with an empty group. */
extern const CallGroup REFUSED_CALLS[];
extern const CallGroup GUARDED_CALLS[];
