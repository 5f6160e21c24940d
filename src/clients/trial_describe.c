#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "clients/trial.h"
#include "policy/isolation.h"
#include "policy/options.h"

static json_t *describe_paths(const Trial *trial, const PathRules *rules, const char *flag)
{
    json_t *paths = json_new_array();

    for (size_t i = 0; i < rules->count; i++)
        json_push(paths, json_text(rules->items[i].source));
    for (size_t i = 0; i < trial->deferred.count; i += 2)
        if (text_equal(trial->deferred.items[i], flag))
            json_push(paths, json_text(trial->deferred.items[i + 1]));
    return paths;
}

/* What was inferred from the command can be as telling as a grant. The system's is left out. */
static json_t *describe_program(const Plan *plan)
{
    json_t *paths = json_new_array();

    for (size_t i = 0; plan && i < plan->mounts.count; i++) {
        const Mount *mount = &plan->mounts.items[i];

        if (mount->role == ROLE_PROGRAM && mount->kind == MOUNT_BIND &&
            !text_equal(mount->source, plan->init ?: "") && !path_is_within(mount->source, "/etc"))
            json_push(paths, json_text(mount->source));
    }
    return paths;
}

static json_t *describe_variables(const Trial *trial, bool wants_files)
{
    const EnvRules *rules = &trial->policy->env;
    json_t *items = describe_paths(trial, &(PathRules){0}, wants_files ? "--env-file" : "");
    AUTO_STRLIST StrList names = {0};

    for (size_t i = 0; i < rules->count; i++)
        if ((rules->items[i].file != NULL) == wants_files)
            strlist_add_once(&names, rules->items[i].file ?: rules->items[i].name);
    for (size_t i = 0; i < names.count; i++)
        json_push(items, json_text(names.items[i]));
    return items;
}

static json_t *describe_hosts(const NetworkPolicy *network)
{
    json_t *hosts = json_new_array();

    for (size_t i = 0; network->mode == NETWORK_PARTIAL && i < network->allowed_hosts.count; i++)
        json_push(hosts, json_text(network->allowed_hosts.items[i].text));
    return hosts;
}

static bool covers_home(const Site *site, const PathRules *rules)
{
    AUTO_FREE char *home = realpath(site->home, NULL);

    for (size_t i = 0; home && i < rules->count; i++) {
        AUTO_FREE char *real = realpath(rules->items[i].source, NULL);

        if (real && path_is_within(home, real))
            return true;
    }
    return false;
}

static bool reaches_any_host(const NetworkPolicy *network)
{
    for (size_t i = 0; network->mode == NETWORK_PARTIAL && i < network->allowed_hosts.count; i++) {
        const HostRule *rule = &network->allowed_hosts.items[i];

        /* IPv4's prefixes start at 96. */
        if (rule->kind == HOST_RULE_ANY ||
            (rule->kind == HOST_RULE_RANGE && rule->prefix_bits <= 96))
            return true;
    }
    return network->mode == NETWORK_FULL;
}

static const char *tightness_of(const Site *site, const Policy *policy)
{
    if (policy->allow_unsafe || covers_home(site, &policy->filesystem.read) ||
        covers_home(site, &policy->filesystem.write))
        return "loose";
    return reaches_any_host(&policy->network) ? "open-network" : "tight";
}

json_t *trial_describe(const Site *site, const Trial *trial)
{
    const Policy *policy = trial->policy;
    const FilesystemPolicy *files = &policy->filesystem;
    Isolation isolation = trial->plan ? trial->plan->isolation : policy->isolation.type;
    json_t *writable = describe_paths(trial, &files->write, "--write");
    json_t *brief = json_new_object();

    if (files->workspace)
        json_push(writable, json_text(files->workspace));
    json_put(brief, "name", json_text(policy->name));
    json_put(brief, "tightness", json_text(tightness_of(site, policy)));
    json_put(brief, "isolation", json_text(ISOLATION_NAMES[isolation]));
    json_put(brief, "profile", json_text(policy->profile));
    json_put(brief, "read", describe_paths(trial, &files->read, "--read"));
    json_put(brief, "write", writable);
    json_put(brief, "sockets", describe_paths(trial, &files->sockets, "--socket"));
    json_put(brief, "program", describe_program(trial->plan));
    json_put(brief, "network",
             json_text(option_by_key("network.mode")->choices[policy->network.mode]));
    json_put(brief, "allowedHosts", describe_hosts(&policy->network));
    json_put(brief, "allowLocal", json_boolean(!policy->network.deny_local));
    json_put(brief, "env", describe_variables(trial, false));
    json_put(brief, "envFiles", describe_variables(trial, true));
    json_put(brief, "toolGuard", json_boolean(tools_are_guarded(&policy->tools)));
    return brief;
}
