#include "net/rules.h"

#include "base/alloc.h"
#include "base/text.h"
#include "net/scope.h"

bool ports_have(const Ports *ports, uint16_t port)
{
    for (size_t i = 0; i < ports->count; i++)
        if (ports->items[i] == port)
            return true;
    return false;
}

bool rules_may_publish(const NetworkPolicy *policy)
{
    return policy->publish.count > 0 || policy->has_callback;
}

static Ports ports_of(const NetworkPolicy *policy, const HostRule *rule)
{
    return rule->port ? (Ports){(uint16_t *)&rule->port, 1} : policy->allowed_ports;
}

static bool range_covers(const HostRule *rule, const Address *address)
{
    /* ::/0 means IPv6, although the mapped addresses lie within it. */
    return rule->kind == HOST_RULE_RANGE &&
           address_is_ipv4(address) == address_is_ipv4(&rule->address) &&
           address_is_within(address, &rule->address, rule->prefix_bits);
}

static bool rule_covers(const HostRule *rule, const Host *host)
{
    if (rule->kind == HOST_RULE_ANY)
        return true;
    if (host->is_address)
        return range_covers(rule, &host->address);
    if (rule->kind == HOST_RULE_NAME)
        return text_equal(host->text, rule->name);
    return rule->kind == HOST_RULE_SUBDOMAINS && name_is_below(host->text, rule->name);
}

const HostRule *rules_find_denial(const NetworkPolicy *policy, const Host *host, uint16_t port)
{
    Address embedded;
    bool has_embedded = host->is_address && address_embedded_ipv4(&host->address, &embedded);

    for (size_t i = 0; i < policy->denied_hosts.count; i++) {
        const HostRule *rule = &policy->denied_hosts.items[i];

        if ((!rule->port || rule->port == port) &&
            (rule_covers(rule, host) || (has_embedded && range_covers(rule, &embedded))))
            return rule;
    }
    return NULL;
}

Verdict rules_judge_connection(const NetworkPolicy *policy, const Host *host, uint16_t port)
{
    const HostRule *denial = rules_find_denial(policy, host, port);
    VerdictKind kind = VERDICT_HOST_UNLISTED;

    if (denial)
        return (Verdict){VERDICT_DENIED, denial};
    for (size_t i = 0; i < policy->allowed_hosts.count; i++) {
        const HostRule *rule = &policy->allowed_hosts.items[i];
        Ports ports = ports_of(policy, rule);

        if (!rule_covers(rule, host))
            continue;
        if (ports_have(&ports, port))
            return (Verdict){VERDICT_ALLOWED, rule};
        kind = VERDICT_PORT_UNLISTED;
    }
    return (Verdict){kind, NULL};
}

Verdict rules_judge_lookup(const NetworkPolicy *policy, const Host *name)
{
    const HostRule *denial = rules_find_denial(policy, name, 0);

    for (size_t i = 0; i < policy->allowed_hosts.count; i++) {
        const HostRule *rule = &policy->allowed_hosts.items[i];
        Ports ports = ports_of(policy, rule);

        if (!rule_covers(rule, name))
            continue;
        for (size_t p = 0; p < ports.count; p++) {
            denial = rules_find_denial(policy, name, ports.items[p]);
            if (!denial)
                return (Verdict){VERDICT_ALLOWED, rule};
        }
    }
    return (Verdict){denial ? VERDICT_DENIED : VERDICT_HOST_UNLISTED, denial};
}

static const HostRule *rule_of_its_own(const NetworkPolicy *policy, const Endpoint *endpoint)
{
    for (size_t i = 0; i < policy->allowed_hosts.count; i++) {
        const HostRule *rule = &policy->allowed_hosts.items[i];
        Ports ports = ports_of(policy, rule);

        if (rule->prefix_bits == 128 && range_covers(rule, &endpoint->address) &&
            ports_have(&ports, endpoint->port))
            return rule;
    }
    return NULL;
}

/* Linux delivers a connection to 0.0.0.0 or :: to the loopback, so rules for that count too. */
static const HostRule *find_dial_denial(const NetworkPolicy *policy, const Endpoint *endpoint)
{
    const Address *address = &endpoint->address;
    Host host = host_from_address(address);
    const HostRule *denial = rules_find_denial(policy, &host, endpoint->port);

    if (denial || !address_is_unspecified(address))
        return denial;
    host = host_from_address(address_is_ipv4(address) ? &LOOPBACK_V4 : &LOOPBACK_V6);
    return rules_find_denial(policy, &host, endpoint->port);
}

Verdict rules_judge_dial(const NetworkPolicy *policy, const Endpoint *endpoint, bool is_hosts_own)
{
    const HostRule *denial = find_dial_denial(policy, endpoint);
    Scope scope = address_scope(&endpoint->address);
    const HostRule *own = rule_of_its_own(policy, endpoint);

    if (denial)
        return (Verdict){VERDICT_DENIED, denial};
    if (scope == SCOPE_METADATA && !own)
        return (Verdict){VERDICT_METADATA, NULL};
    if (policy->deny_local && (scope != SCOPE_PUBLIC || is_hosts_own) &&
        !(own && own->may_be_local))
        return (Verdict){VERDICT_LOCAL, NULL};
    return (Verdict){VERDICT_ALLOWED, NULL};
}

static bool rule_is_name(const HostRule *rule, const char *name)
{
    return rule->kind == HOST_RULE_NAME && text_equal(rule->name, name);
}

bool rules_spell_out(const NetworkPolicy *policy, const Host *name)
{
    for (size_t i = 0; i < policy->allowed_hosts.count; i++)
        if (rule_is_name(&policy->allowed_hosts.items[i], name->text))
            return true;
    return false;
}

static Ports collect_ports(const NetworkPolicy *policy, bool of_localhost)
{
    Ports all = {0};

    for (size_t i = 0; i < policy->allowed_hosts.count; i++) {
        const HostRule *rule = &policy->allowed_hosts.items[i];
        Ports ports = ports_of(policy, rule);

        if (rule_is_name(rule, "localhost") != of_localhost)
            continue;
        for (size_t p = 0; p < ports.count; p++)
            if (!ports_have(&all, ports.items[p]))
                *LIST_APPEND(&all) = ports.items[p];
    }
    return all;
}

Ports rules_loopback_ports(const NetworkPolicy *policy)
{
    return collect_ports(policy, true);
}

Ports rules_outward_ports(const NetworkPolicy *policy)
{
    return collect_ports(policy, false);
}
