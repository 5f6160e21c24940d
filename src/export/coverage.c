#include "export/coverage.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "export/service.h"
#include "policy/load.h"
#include "policy/yaml_text.h"

typedef struct {
    const char *key;
    Fate fate;
    const char *why, *instead; /* For FATE_NO_MEANS. */
} Row;

/* docs/export.md has the same table. A unit test fails for an option that is missing here. */
static const Row ROWS[] = {
    {"name", .fate = FATE_PLACED},
    {"command", .fate = FATE_PLACED},
    {"args", .fate = FATE_PLACED},
    {"cwd", .fate = FATE_PLACED},
    {"profile", .fate = FATE_PLACED}, /* Through the options that it sets. */
    {"isolation.type", .fate = FATE_PLACED},
    {"isolation.image", .fate = FATE_PLACED},
    {"isolation.fallback", .fate = FATE_LOCAL},
    {"isolation.engine", .fate = FATE_LOCAL},
    {"isolation.pull", .fate = FATE_LOCAL},
    {"isolation.platform", FATE_NO_MEANS, "mcpcage's image decides the platform", "it is left out"},
    {"applySandboxing", .fate = FATE_PLACED},
    {"user", .fate = FATE_PLACED},
    {"hostname", .fate = FATE_PLACED},
    {"envFile", .fate = FATE_PLACED},
    {"env", .fate = FATE_PLACED},
    {"capabilities", .fate = FATE_PLACED},
    {"allowUnsafe", .fate = FATE_INSIDE},
    {"requiresOAuth", .fate = FATE_INSIDE},
    {"openBrowser", .fate = FATE_INSIDE},
    {"config", .fate = FATE_LOCAL},
    {"store", .fate = FATE_LOCAL},
    {"verbose", .fate = FATE_LOCAL},
    {"pnpmStore", .fate = FATE_LOCAL},
    {"uvCache", .fate = FATE_LOCAL},
    {"install.asTyped", .fate = FATE_LOCAL},
    {"install.timeout", .fate = FATE_LOCAL},
    {"install.network", .fate = FATE_PLACED},

    {"filesystem.read", .fate = FATE_PLACED},
    {"filesystem.write", .fate = FATE_PLACED},
    {"filesystem.hide", .fate = FATE_PLACED},
    {"filesystem.sockets", .fate = FATE_PLACED},
    {"filesystem.workspace", .fate = FATE_PLACED},
    {"filesystem.tmpSize", .fate = FATE_INSIDE}, /* The platform caps it, and mcpcage checks. */
    {"filesystem.fuse", FATE_NO_MEANS, "FUSE needs privileges that an exported container lacks",
     "the server cannot mount anything"},

    {"network.mode", .fate = FATE_PLACED},
    {"network.allowedHosts", .fate = FATE_PLACED},
    {"network.deniedHosts", .fate = FATE_PLACED},
    {"network.allowedPorts", .fate = FATE_PLACED},
    {"network.denyLocal", .fate = FATE_PLACED},
    {"network.publish", FATE_NO_MEANS, "a container's loopback cannot be published",
     "the port is not reachable from outside"},

    {"limits.cpus", .fate = FATE_INSIDE},
    {"limits.memory", .fate = FATE_INSIDE},
    {"limits.memoryReservation", .fate = FATE_PLACED},
    {"limits.swap", .fate = FATE_INSIDE},
    {"limits.ioRead", .fate = FATE_INSIDE},
    {"limits.ioWrite", .fate = FATE_INSIDE},
    {"limits.pids", .fate = FATE_INSIDE},
    {"limits.openFiles", .fate = FATE_INSIDE},
    {"limits.nice", .fate = FATE_INSIDE},
    {"limits.enforcement", .fate = FATE_PLACED},
    {"timeouts.startup", .fate = FATE_INSIDE},
    {"timeouts.request", .fate = FATE_INSIDE},
    {"timeouts.login", .fate = FATE_INSIDE},
    {"timeouts.lifetime", .fate = FATE_INSIDE},

    {"seccomp.allow", .fate = FATE_INSIDE},
    {"seccomp.deny", .fate = FATE_INSIDE},
    {"seccomp.profile", .fate = FATE_PLACED},
    {"tools.allow", .fate = FATE_INSIDE},
    {"tools.deny", .fate = FATE_INSIDE},
    {"tools.pin", .fate = FATE_INSIDE},
};

static const Row *row_of(const Option *option)
{
    static const Row unknown = {NULL, FATE_UNKNOWN, "an export cannot hold this option",
                                "it is left out"};

    for (size_t i = 0; i < ARRAY_LEN(ROWS); i++)
        if (text_equal(ROWS[i].key, option->key))
            return &ROWS[i];
    return &unknown;
}

Fate coverage_fate(const Option *option)
{
    return row_of(option)->fate;
}

static json_t *exact_size(uint64_t bytes)
{
    static const char units[] = "BKMG";
    size_t unit = 0;

    for (; bytes && bytes % 1024 == 0 && units[unit + 1]; unit++)
        bytes /= 1024;
    return must_have(json_sprintf("%" PRIu64 "%c", bytes, units[unit]));
}

/* From what policy_describe says of it, whose text for a size is rounded. */
static json_t *restate(const Policy *policy, const Option *option, const json_t *described)
{
    json_t *value = json_object_get(described, "value");

    if (option_is_list(option)) {
        const StrList *words = (const StrList *)((const char *)policy + option->offset);
        json_t *list = json_new_array();

        for (size_t i = 0; i < words->count; i++)
            json_push(list, yaml_string(words->items[i]));
        return list;
    }
    if (json_is_integer(value) && (option->kind == KIND_SIZE || option->kind == KIND_RATE))
        return exact_size((uint64_t)json_integer_value(value));
    if (json_is_boolean(value) || (json_is_integer(value) && option->kind != KIND_DURATION))
        return json_incref(value);
    return json_incref(json_object_get(described, "text"));
}

static bool asks_for_something(const json_t *described)
{
    const json_t *value = json_object_get(described, "value");

    return !json_is_false(value) && !(json_is_array(value) && !json_array_size(value));
}

static const json_t *description_of(const json_t *all, const Option *option)
{
    for (size_t i = 0; i < json_array_size(all); i++)
        if (text_equal(json_string_value(json_object_get(json_array_get(all, i), "key")),
                       option->key))
            return json_array_get(all, i);
    return NULL;
}

static void check_enforcement(Service *service)
{
    const LimitsPolicy *limits = &service->policy->limits;
    ExportTarget target = service->request->target;
    bool is_bare = target == EXPORT_DOCKERFILE;
    const struct {
        const char *key;
        bool is_watched;
    } holders[] = {
        {"limits.cpus", is_bare && limits->millicpus != UNLIMITED},
        {"limits.memory", is_bare && limits->memory != UNLIMITED},
        {"limits.pids", target != EXPORT_COMPOSE && limits->pids != UNLIMITED},
        {"limits.ioRead", limits->io_read != UNLIMITED},
        {"limits.ioWrite", limits->io_write != UNLIMITED},
    };
    AUTO_STRLIST StrList watched = {0};

    for (size_t i = 0; i < ARRAY_LEN(holders); i++)
        if (holders[i].is_watched)
            strlist_add(&watched, holders[i].key);
    if (limits->enforcement != ENFORCEMENT_KERNEL || !watched.count)
        return;

    AUTO_FREE char *keys = strlist_join(&watched, ", ");
    AUTO_FREE char *why = xasprintf("this target cannot have the kernel hold %s", keys);

    service_report_gap(
        service, &(Gap){.key = "limits.enforcement", .why = why, .instead = "the watchdog does"});
}

/* Only a NetworkPolicy can filter: see egress.c. */
static void check_host_rules(Service *service)
{
    const NetworkPolicy *network = &service->policy->network;
    AUTO_STRLIST StrList hosts = {0};

    if (service->request->target == EXPORT_KUBERNETES || !service_has_egress(service) ||
        network->mode == NETWORK_FULL)
        return;
    for (size_t i = 0; i < network->allowed_hosts.count; i++)
        strlist_add(&hosts, network->allowed_hosts.items[i].text);

    bool is_compose = service->request->target == EXPORT_COMPOSE;
    AUTO_FREE char *all = strlist_join(&hosts, ", ");
    AUTO_FREE char *why = xasprintf("%s cannot limit connections to %.500s",
                                    is_compose ? "Compose" : "an image by itself", all);

    service_report_gap(service,
                       &(Gap){.key = "network.allowedHosts",
                              .why = why,
                              .instead = is_compose ? "every host and port is open"
                                                    : "only the platform can filter them"});
}

/* What a `docker run` line asked for beyond the options. */
static void check_line(Service *service)
{
    const LineExtras *line = &service->policy->isolation.line;
    bool has_more = line->volumes.count || line->name_service.count;

    for (Sharing what = 0; what < SHARE_COUNT; what++)
        has_more |= line->shares[what] != NULL;
    if (has_more)
        service_report_gap(service, &(Gap){.key = "command",
                                           .why = "the line has named volumes, name servers or "
                                                  "shared namespaces, which no option stands for",
                                           .instead = "they are left out"});
}

void coverage_check(Service *service)
{
    const Policy *policy = service->policy;
    AUTO_JSON json_t *all = policy_describe(policy);

    for (const Option *option = options; option < options + option_count; option++) {
        const Row *row = row_of(option);
        const json_t *described = description_of(all, option);

        if (text_equal(policy_origin(policy, option->key), ORIGIN_DEFAULT))
            continue;
        if (row->fate == FATE_INSIDE && described)
            inner_config_set(service, option->key, restate(policy, option, described));
        else if (row->fate != FATE_PLACED && row->fate != FATE_LOCAL &&
                 asks_for_something(described))
            service_report_gap(service, &(Gap){.key = option->key,
                                               .why = row->why ?: "it cannot be restated",
                                               .instead = row->instead ?: "it is left out"});
    }
    if (policy->requires_oauth)
        service_report_gap(service, &(Gap){.key = "requiresOAuth",
                                           .why = "no browser can reach a container's loopback",
                                           .instead = "only a login without a callback works"});
    check_line(service);
    check_enforcement(service);
    check_host_rules(service);
}
