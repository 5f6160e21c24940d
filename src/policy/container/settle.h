/* What the container back end adds to the merging of a policy. */
#pragma once

#include "policy/level.h"
#include "policy/policy.h"
#include "policy/problems.h"

/* As policy_merge. A command that is a `docker run` line becomes a level of its own, just below the
 * one that holds it, unless the policy means the engine's client to run as any other program. */
void policy_merge_with_line(Policy *policy, const Level *const *levels, size_t count,
                            Problems *problems);

/* For policy_merge, once all levels are in. */
void container_settle(Policy *policy, Problems *problems);

/* Whether the server is in an image. It then needs no command. */
static inline bool policy_runs_image(const Policy *policy)
{
    return policy->isolation.type == ISOLATION_CONTAINER && policy->isolation.image;
}

/* The name of such a server. It picks the stored state, so the same input must give it for ever. */
char *server_name_for_image(const Policy *policy);
