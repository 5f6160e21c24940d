/* What the parts of the broker share. network.c owns it. */
#pragma once

#include "net/denial.h"
#include "net/flow.h"
#include "net/proxy.h"
#include "net/refusal.h"
#include "net/resolver.h"
#include "net/standin.h"

typedef struct {
    const NetworkPolicy *policy;
    struct event_base *loop;
    const Notifier *notifier;
    Denials denials;
    Refusals refusals;
    Pipes pipes;

    LIST_HEAD(, Connection) connections;
    size_t connections_max;
    size_t screened_size; /* The bytes that all screens hold. */
    bool has_told_of_shortage;
    struct {
        uint64_t connections, open_connections, lookups, bytes_sent, bytes_received;
    } usage;

    /* These are set in partial mode only. */
    Resolver *resolver;
    Standins standins;
    Proxies proxies;
    int host_routes; /* A netlink socket in the host's namespace. */
    bool has_ipv6;   /* Inside. */
} Broker;

static inline void broker_refuse(Broker *broker, int client)
{
    refuse(&broker->refusals, broker->loop, client);
}

/* A search domain would turn a name that a wildcard matched into one that no rule has judged. */
static inline Question broker_question(const Broker *broker, const Host *name, uint16_t type)
{
    return (Question){*name, type, rules_spell_out(broker->policy, name)};
}
