/* What is particular to the plan of a container. It knows nothing of the image or of the daemon:
 * the back end asks them at each start. */
#pragma once

#include "plan/plan.h"

#define CONTAINER_SPARE_HOME "/mcp-home"

/* Who a server that root starts is. It belongs to no account, and distroless images use it too. */
enum {
    CONTAINER_NON_ROOT_ID = 65532
};

static inline bool container_shares(const Plan *plan, Sharing what)
{
    return plan->isolation == ISOLATION_CONTAINER && plan->policy->isolation.line.shares[what];
}

/* Whether even in the network mode full, the network namespace is the server's own. */
static inline bool container_has_own_network(const Plan *plan)
{
    return plan->isolation == ISOLATION_CONTAINER && !container_shares(plan, SHARE_NETWORK);
}

/* Whether a namespace, named as in /proc/self/ns, must be the container's own. */
bool container_has_namespace(const Plan *plan, const char *name);

/* The user and group that the policy asks for inside. */
void container_wanted_user(const Plan *plan, uid_t *ret_uid, gid_t *ret_gid);

/* Whether the variable gives way to the image's ENV. */
bool container_variable_yields(const Variable *variable);
