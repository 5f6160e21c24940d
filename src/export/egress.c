/* Host rules as a NetworkPolicy, which knows ranges and ports, and neither names nor denials. So
 * for each port, each allowed range is written with what is refused on that port cut out of it. */
#include "export/egress.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "net/rules.h"
#include "net/scope.h"
#include "policy/yaml_text.h"

enum {
    IPV4_PREFIX = 8 * IPV4_OFFSET,
    ADDRESS_BITS = 128,
    DNS_PORT = 53,
};

typedef struct {
    AddressRange *items;
    size_t count;
} Ranges;

static void ranges_clear(Ranges *ranges)
{
    free(ranges->items);
}

#define AUTO_RANGES __attribute__((cleanup(ranges_clear)))

static bool covers(const AddressRange *outer, const AddressRange *inner)
{
    return address_is_ipv4(&outer->range) == address_is_ipv4(&inner->range) &&
           outer->prefix_bits <= inner->prefix_bits &&
           address_is_within(&inner->range, &outer->range, outer->prefix_bits);
}

static bool any_covers(const Ranges *ranges, const AddressRange *range)
{
    for (size_t i = 0; i < ranges->count; i++)
        if (covers(&ranges->items[i], range))
            return true;
    return false;
}

static void add_range(Ranges *ranges, AddressRange range)
{
    if (!any_covers(ranges, &range))
        *LIST_APPEND(ranges) = range;
}

/* A name can lead anywhere. */
static void add_rule(Ranges *ranges, const HostRule *rule)
{
    if (rule->kind == HOST_RULE_RANGE) {
        add_range(ranges, (AddressRange){rule->address, rule->prefix_bits});
    } else {
        add_range(ranges, (AddressRange){IPV4(0, 0, 0, 0), IPV4_PREFIX});
        add_range(ranges, (AddressRange){IPV6(0, 0, 0, 0, 0, 0, 0, 0), 0});
    }
}

static bool is_localhost(const HostRule *rule)
{
    return rule->kind == HOST_RULE_NAME && text_equal(rule->name, "localhost");
}

static bool allows_port(const NetworkPolicy *network, const HostRule *rule, uint16_t port)
{
    return !is_localhost(rule) &&
           (rule->port ? rule->port == port : ports_have(&network->allowed_ports, port));
}

/* A translator delivers these to IPv4 addresses. 6to4 goes whole, as nothing is served there. */
static void add_translations(Ranges *refused)
{
    for (size_t i = 0, count = refused->count; i < count; i++) {
        AddressRange translated = {IPV6(0x64, 0xff9b, 0, 0, 0, 0, 0, 0),
                                   refused->items[i].prefix_bits};

        if (!address_is_ipv4(&refused->items[i].range))
            continue;
        translated.range.s6_addr32[3] = refused->items[i].range.s6_addr32[3];
        add_range(refused, translated);
    }
    add_range(refused, (AddressRange){IPV6(0x2002, 0, 0, 0, 0, 0, 0, 0), 16});
}

static void find_refused(const NetworkPolicy *network, uint16_t port, Ranges *refused)
{
    size_t local_count = 0;
    size_t metadata_count = 0;
    const AddressRange *local = scope_local_ranges(&local_count);
    const Address *metadata = scope_metadata_addresses(&metadata_count);

    for (size_t i = 0; network->deny_local && i < local_count; i++)
        add_range(refused, local[i]);
    for (size_t i = 0; i < metadata_count; i++)
        if (rules_judge_dial(network, &(Endpoint){metadata[i], port}, false).kind !=
            VERDICT_ALLOWED)
            add_range(refused, (AddressRange){metadata[i], ADDRESS_BITS});
    for (size_t i = 0; i < network->denied_hosts.count; i++) {
        const HostRule *rule = &network->denied_hosts.items[i];

        if ((!rule->port || rule->port == port) &&
            (rule->kind == HOST_RULE_RANGE || rule->kind == HOST_RULE_ANY))
            add_rule(refused, rule);
    }
    add_translations(refused);
}

static json_t *range_text(const AddressRange *range)
{
    unsigned bits = range->prefix_bits - (address_is_ipv4(&range->range) ? IPV4_PREFIX : 0);

    return must_have(json_sprintf("%s/%u", address_text(&range->range).text, bits));
}

static json_t *peers_on(const NetworkPolicy *network, uint16_t port)
{
    AUTO_RANGES Ranges allowed = {0};
    AUTO_RANGES Ranges refused = {0};
    json_t *peers = json_new_array();

    for (size_t i = 0; i < network->allowed_hosts.count; i++)
        if (allows_port(network, &network->allowed_hosts.items[i], port))
            add_rule(&allowed, &network->allowed_hosts.items[i]);
    find_refused(network, port, &refused);
    for (size_t i = 0; i < allowed.count; i++) {
        if (any_covers(&refused, &allowed.items[i]))
            continue;

        json_t *block = yaml_pack("{so}", "cidr", range_text(&allowed.items[i]));
        AUTO_JSON json_t *except = json_new_array();

        for (size_t k = 0; k < refused.count; k++)
            if (covers(&allowed.items[i], &refused.items[k]))
                json_push(except, range_text(&refused.items[k]));
        if (json_array_size(except))
            json_put(block, "except", json_incref(except));
        json_push(peers, yaml_pack("{so}", "ipBlock", block));
    }
    return peers;
}

static json_t *port_entry(const char *protocol, int port)
{
    return yaml_pack("{ss si}", "protocol", protocol, "port", port);
}

static void add_port(json_t *rules, const NetworkPolicy *network, uint16_t port)
{
    AUTO_JSON json_t *peers = peers_on(network, port);
    size_t at = 0;

    /* An empty `to` would mean every peer. */
    if (!json_array_size(peers))
        return;
    while (at < json_array_size(rules) &&
           !json_equal(json_object_get(json_array_get(rules, at), "to"), peers))
        at++;
    if (at == json_array_size(rules))
        json_push(rules, yaml_pack("{s[] sO}", "ports", "to", peers));
    json_push(json_object_get(json_array_get(rules, at), "ports"), port_entry("TCP", port));
}

static json_t *cluster_dns(void)
{
    return yaml_pack("{s[oo] s[{s{s{ss}} s{s{ss}}}]}", "ports", port_entry("UDP", DNS_PORT),
                     port_entry("TCP", DNS_PORT), "to", "namespaceSelector", "matchLabels",
                     "kubernetes.io/metadata.name", "kube-system", "podSelector", "matchLabels",
                     "k8s-app", "kube-dns");
}

static void report_names(Service *service, const char *key, const HostRules *rules,
                         const char *instead)
{
    for (size_t i = 0; i < rules->count; i++) {
        const HostRule *rule = &rules->items[i];
        AUTO_FREE char *why = xasprintf("a NetworkPolicy cannot name the host %s", rule->text);

        if (rule->kind == HOST_RULE_NAME || rule->kind == HOST_RULE_SUBDOMAINS)
            service_report_gap(service,
                               &(Gap){key, rule->origin, why,
                                      is_localhost(rule) ? "the rule is left out" : instead});
    }
}

json_t *egress_rules(Service *service)
{
    const NetworkPolicy *network = &service->policy->network;
    json_t *rules = json_new_array();
    bool needs_names = false;

    if (network->mode == NETWORK_FULL)
        json_push(rules, json_new_object());
    if (network->mode != NETWORK_PARTIAL)
        return rules;
    report_names(service, "network.allowedHosts", &network->allowed_hosts,
                 network->deny_local ? "every public address is open on that rule's ports"
                                     : "every address is open on that rule's ports");
    report_names(service, "network.deniedHosts", &network->denied_hosts, "that host is not denied");

    Ports ports = rules_outward_ports(network);

    for (size_t i = 0; i < ports.count; i++)
        add_port(rules, network, ports.items[i]);
    free(ports.items);
    for (size_t i = 0; i < network->allowed_hosts.count; i++)
        needs_names |= network->allowed_hosts.items[i].kind != HOST_RULE_RANGE &&
                       !is_localhost(&network->allowed_hosts.items[i]);
    if (needs_names && json_array_size(rules))
        json_push(rules, cluster_dns());
    return rules;
}
