/* Seccomp profiles in the OCI's JSON, with the additions that Docker and Podman make. */
#pragma once

#include "base/strlist.h"
#include "plan/seccomp/rules.h"

/* Fills the list of calls and `otherwise`. Whatever cannot be enforced is an error. */
int profile_read(const char *text, Ruleset *ruleset, StrList *warnings, Error *err);

/* The words of a profile. The first is indexed by enum scmp_compare. */
extern const char *const PROFILE_OPERATORS[];
const char *profile_action_name(uint32_t action);
