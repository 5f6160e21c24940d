/* What the policy says about a host, a port or an address. Pure: nothing here asks the system. */
#pragma once

#include "net/host.h"
#include "policy/policy.h"

typedef enum {
    VERDICT_ALLOWED,
    VERDICT_HOST_UNLISTED,
    VERDICT_PORT_UNLISTED,
    VERDICT_DENIED, /* By `rule`. */
    VERDICT_LOCAL,
    VERDICT_METADATA,
} VerdictKind;

typedef struct {
    VerdictKind kind;
    const HostRule *rule;
} Verdict;

/* Whether the server may ask for this host and port. A deny rule without a port covers them all. */
Verdict rules_judge_connection(const NetworkPolicy *policy, const Host *host, uint16_t port);

/* Whether the name is allowed on any port. */
Verdict rules_judge_lookup(const NetworkPolicy *policy, const Host *name);

/* Whether an address that an allowed host leads to may be dialled. */
Verdict rules_judge_dial(const NetworkPolicy *policy, const Endpoint *endpoint, bool is_hosts_own);

/* The deny rule that covers the host and port, or NULL. */
const HostRule *rules_find_denial(const NetworkPolicy *policy, const Host *host, uint16_t port);

/* Whether an allow rule spells this name out, as opposed to matching it with `*`. */
bool rules_spell_out(const NetworkPolicy *policy, const Host *name);

/* The ports, each once, that `localhost` rules open on the host, and those of all other rules.
 * The caller frees `items`. */
Ports rules_loopback_ports(const NetworkPolicy *policy);
Ports rules_outward_ports(const NetworkPolicy *policy);

/* Whether a port is published, or may come to be. */
bool rules_may_publish(const NetworkPolicy *policy);

bool ports_have(const Ports *ports, uint16_t port);
