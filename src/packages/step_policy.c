/* A step's policy starts from the built-in defaults. Of the server's it takes the back ends, the
 * denied hosts and the hidden paths, and so none of its grants, variables, tokens or limits. */
#include <netdb.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "net/host.h"
#include "net/scope.h"
#include "packages/step.h"
#include "policy/isolation.h"
#include "policy/load.h"
#include "policy/merge.h"

#define ORIGIN "the install"

static const char *const BOUNDS[][2] = {
    {"limits.cpus", "unlimited"},   {"limits.memory", "4G"},
    {"limits.ioRead", "unlimited"}, {"limits.ioWrite", "unlimited"},
    {"limits.pids", "4096"},        {"limits.openFiles", "unlimited"},
    {"filesystem.tmpSize", "2G"},   {"timeouts.startup", "unlimited"},
    {"limits.nice", "0"},
};

static void set(Level *level, const char *key, const char *text)
{
    level_add(level, option_by_key(key), text, ORIGIN);
}

bool step_filters_hosts(const Installer *installer, const Step *step)
{
    return (step->kind == STEP_SOURCE || step->kind == STEP_SCRIPT) &&
           installer->request->policy->install.network == INSTALL_NETWORK_PUBLIC &&
           !installer->lacks_host_rules;
}

static void set_network(const Installer *installer, const Step *step, Level *level)
{
    const Policy *server = installer->request->policy;
    const HostRules *denied = &server->network.denied_hosts;

    if (step_filters_hosts(installer, step)) {
        set(level, "network.allowedHosts", "*");
        for (size_t i = 0; i < denied->count; i++)
            set(level, "network.deniedHosts", denied->items[i].text);
        return;
    }

    bool is_open = step->kind == STEP_DOWNLOAD ||
                   (step->kind != STEP_LOCAL && server->install.network == INSTALL_NETWORK_PUBLIC &&
                    server->network.mode == NETWORK_FULL);

    set(level, "network.mode", is_open ? "full" : "none");
}

static void allow(Policy *policy, const char *text, bool may_be_local)
{
    HostRule rule;
    Error ignored; /* The connection is then refused, and that is reported. */

    if (host_rule_parse(text, &rule, &ignored) < 0)
        return;
    rule.origin = xstrdup(ORIGIN);
    rule.may_be_local = may_be_local;
    *LIST_APPEND(&policy->network.allowed_hosts) = rule;
}

/* The user named this host, so it may be a private one, on any port. */
static void allow_address(Policy *policy, const char *address)
{
    const char *start = strstr(address, "http://") ?: strstr(address, "https://");
    const char *authority = start ? strstr(start, "//") + 2 : "";
    struct addrinfo *found = NULL;
    uint16_t port = 0;
    Host host;

    if (!start || !host_parse_authority(authority, strcspn(authority, "/#"), &host, &port))
        return;
    port = port ?: text_starts_with(start, "https") ? 443 : 80;
    if (text_equal(host.text, "localhost") ||
        (host.is_address && address_is_loopback(&host.address))) {
        allow(policy, host_text(&(Host){.text = "localhost"}, port).text, false);
        return;
    }
    if (!host.is_address)
        allow(policy, host_text(&host, port).text, false);
    if (getaddrinfo(host.text, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return;
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        Endpoint endpoint = endpoint_from_socket(each->ai_addr);
        Host numeric = host_from_address(&endpoint.address);

        if (address_scope(&endpoint.address) != SCOPE_METADATA)
            allow(policy, host_text(&numeric, port).text, true);
    }
    freeaddrinfo(found);
}

static void allow_registries(const Installer *installer, Policy *policy)
{
    const PackageSpecs *specs = &installer->request->runner.specs;

    for (size_t i = 0; i < installer->settings.addresses.count; i++)
        allow_address(policy, installer->settings.addresses.items[i]);
    for (size_t i = 0; i < specs->count; i++)
        allow_address(policy, specs->items[i].text);
}

static void add_variables(Policy *policy, const StrList *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        size_t length = strcspn(entries->items[i], "=");

        *LIST_APPEND(&policy->env) = (EnvRule){.name = xstrndup(entries->items[i], length),
                                               .value = xstrdup(entries->items[i] + length + 1),
                                               .origin = xstrdup(ORIGIN)};
    }
}

static void add_paths(PathRules *rules, const StrList *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        *LIST_APPEND(rules) =
            (PathRule){.source = path_tidy(paths->items[i]), .origin = xstrdup(ORIGIN)};
}

static void add_all(StrList *to, char *const *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        strlist_add(to, items[i]);
}

/* The server's PATH, without the folders in which a server could have left a program. */
static void add_search_path(const Request *request, Policy *policy)
{
    AUTO_STRLIST StrList folders = {0};
    AUTO_STRLIST StrList kept = {0};

    strlist_split(&folders, request_variable(request, "PATH") ?: "", ":");
    for (size_t i = 0; i < folders.count; i++)
        if (folders.items[i][0] == '/' && !request_distrusts(request, folders.items[i]))
            strlist_add(&kept, folders.items[i]);
    *LIST_APPEND(&policy->env) = (EnvRule){
        .name = xstrdup("PATH"), .value = strlist_join(&kept, ":"), .origin = xstrdup(ORIGIN)};
}

/* A path that the host lacks is one of the server's own tree, which no step has. */
static void add_hidden(const Policy *server, Policy *policy)
{
    for (size_t i = 0; i < server->filesystem.hide.count; i++) {
        const PathRule *rule = &server->filesystem.hide.items[i];

        if (access(rule->source, F_OK) == 0)
            *LIST_APPEND(&policy->filesystem.hide) =
                (PathRule){.source = xstrdup(rule->source), .origin = xstrdup(rule->origin)};
    }
}

/* With the host's network, a sandbox would inherit them whole. */
static void add_bare_proxies(Policy *policy)
{
    AUTO_STRLIST StrList entries = {0};

    for (char **entry = environ; policy->network.mode == NETWORK_FULL && *entry; entry++) {
        AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));
        const char *value = *entry + strlen(name);
        const char *sign = strrchr(value, '@');
        const char *scheme_end = strstr(value, "://");
        int kept = scheme_end && sign && scheme_end < sign ? (int)(scheme_end + 3 - value) : 1;

        if (sign && variable_names_proxy(name))
            strlist_addf(&entries, "%s%.*s%s", name, kept, value, sign + 1);
    }
    add_variables(policy, &entries);
}

static void add_settings(const Installer *installer, const Step *step, Policy *policy)
{
    const Settings *settings = &installer->settings;

    if (step->kind == STEP_DOWNLOAD) {
        add_variables(policy, &settings->env);
        add_paths(&policy->filesystem.read, &settings->files);
        return;
    }
    add_paths(&policy->filesystem.hide, &settings->exposed_files);
    add_hidden(installer->request->policy, policy);
    add_bare_proxies(policy);
    if (step->kind != STEP_SOURCE)
        return;
    add_variables(policy, &settings->public_env);
    add_paths(&policy->filesystem.read, &settings->public_files);
    if (step_filters_hosts(installer, step))
        allow_registries(installer, policy);
}

static void add_command(const Request *request, const Step *step, Policy *policy)
{
    policy->command = xstrdup(request->manager);
    policy->cwd = xstrdup(step->cwd);
    policy->package.bin_folder = step->bin_folder ? xstrdup(step->bin_folder) : NULL;
    if (!step->runs_other)
        strlist_add(&policy->package.argv, request->manager);
    add_all(&policy->package.argv, step->argv.items, step->argv.count);
    add_all(&policy->package.read, step->read.items, step->read.count);
    add_all(&policy->package.write, step->write.items, step->write.count);
    add_paths(&policy->filesystem.read, &step->grants);
    add_variables(policy, &step->env);
    add_search_path(request, policy);
}

int step_make_policy(const Installer *installer, const Step *step, Policy **ret, Error *err)
{
    const Policy *server = installer->request->policy;
    AUTO_FREE char *fallback = strlist_join(&server->isolation.fallback, ",");
    AUTO_LEVEL Level level = {.source = SOURCE_FLAGS};
    __attribute__((cleanup(problems_clear))) Problems problems = {0};
    Policy *policy = policy_new(server->home);

    for (size_t i = 0; i < ARRAY_LEN(BOUNDS); i++)
        set(&level, BOUNDS[i][0], BOUNDS[i][1]);
    set(&level, "isolation.type", ISOLATION_NAMES[server->isolation.type]);
    set(&level, "isolation.fallback", *fallback ? fallback : "none");
    set_network(installer, step, &level);
    policy_merge(policy, (const Level *[]){&level}, 1, &problems);
    if (problems_first(&problems, err) < 0) {
        policy_free(policy);
        return -1;
    }
    policy->name = install_server_name(&installer->install);
    policy->store = xstrdup(server->store);
    policy->default_store = xstrdup(server->default_store);
    policy->config_folder = xstrdup(server->config_folder);
    policy->config_file = server->config_file ? xstrdup(server->config_file) : NULL;
    add_settings(installer, step, policy);
    add_command(installer->request, step, policy);
    *ret = policy;
    return 0;
}
