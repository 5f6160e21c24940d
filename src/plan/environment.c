/* The server's environment: a few variables that programs need, and those that the policy names. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"
#include "plan/system.h"
#include "policy/load.h"

static const char *const LOCALE_VARIABLES[] = {"LANG", "LANGUAGE", "TZ", NULL};

static const char *const PROXY_VARIABLES[] = {
    "ALL_PROXY",  "HTTP_PROXY",  "HTTPS_PROXY", "NO_PROXY", "all_proxy",
    "http_proxy", "https_proxy", "no_proxy",    NULL,
};

/* Each names certificates, or on Nix the locale data, which the server gets to read as well. */
static const char *const FILE_VARIABLES[] = {
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "HTTPLIB2_CA_CERTS",
    "LOCALE_ARCHIVE",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "NPM_CONFIG_CAFILE",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "npm_config_cafile",
    NULL,
};

const Variable *variables_find(const Variables *variables, const char *name)
{
    for (size_t i = 0; i < variables->count; i++)
        if (text_equal(variables->items[i].name, name))
            return &variables->items[i];
    return NULL;
}

static void variable_clear(Variable *variable)
{
    explicit_bzero(variable->value, strlen(variable->value));
    free(variable->name);
    free(variable->value);
    free(variable->origin);
}

Variable *variables_set(Variables *variables, const char *name, const char *value,
                        const char *origin)
{
    Variable copy = {.name = xstrdup(name), .value = xstrdup(value), .origin = xstrdup(origin)};
    Variable *place = (Variable *)variables_find(variables, name);

    if (place)
        variable_clear(place);
    else
        place = LIST_APPEND(variables);
    *place = copy;
    return place;
}

void variables_lead_path(Variables *variables, const char *folder)
{
    const Variable *path = variables_find(variables, "PATH");
    AUTO_FREE char *value = path ? xasprintf("%s:%s", folder, path->value) : xstrdup(folder);

    variables_set(variables, "PATH", value, path ? path->origin : "default");
}

void variables_clear(Variables *variables)
{
    for (size_t i = 0; i < variables->count; i++)
        variable_clear(&variables->items[i]);
    free(variables->items);
    *variables = (Variables){0};
}

bool variable_names_proxy(const char *name)
{
    return text_is_one_of(name, PROXY_VARIABLES);
}

static bool is_inherited(const char *name, NetworkMode mode)
{
    return text_is_one_of(name, LOCALE_VARIABLES) || text_starts_with(name, "LC_") ||
           text_is_one_of(name, FILE_VARIABLES) ||
           (mode == NETWORK_FULL && variable_names_proxy(name));
}

static void add_defaults(Planner *planner)
{
    Plan *plan = planner->plan;
    bool keeps_home = text_equal(plan->home, planner->home);

    variables_set(&plan->env, "HOME", keeps_home ? planner->policy->home : plan->home, "default");
    variables_set(&plan->env, "USER", plan->user_name, "default");
    variables_set(&plan->env, "LOGNAME", plan->user_name, "default");
    variables_set(&plan->env, "TMPDIR", "/tmp", "default");
    for (char **entry = environ; *entry; entry++) {
        size_t length = strcspn(*entry, "=");
        AUTO_FREE char *name = xstrndup(*entry, length);

        if ((*entry)[length] && is_inherited(name, planner->policy->network.mode))
            variables_set(&plan->env, name, *entry + length + 1, "inherited");
    }
}

static void apply_rule(Plan *plan, const EnvRule *rule)
{
    const char *value = rule->value ?: getenv(rule->name);

    if (value)
        variables_set(&plan->env, rule->name, value, rule->origin);
    else
        plan_remark(plan, REMARK_WARNING, "%s (%s) is not set, so the server does not get it",
                    rule->name, rule->origin);
}

static int apply_file(Planner *planner, const char *path, Error *err)
{
    __attribute__((cleanup(env_rules_clear))) EnvRules rules = {0};
    AUTO_FREE char *text = NULL;
    size_t size = 0;

    if (planner_read(planner, path, &text, &size, err) < 0)
        return -1;

    int result = env_file_parse(text, size, path, &rules, err);
    const char *real = planner->trusted.items[planner->trusted.count - 1];
    AUTO_FREE char *area = territory_around(planner->territory, real);

    explicit_bzero(text, size);
    for (size_t i = 0; result == 0 && i < rules.count; i++) {
        const EnvRule *rule = &rules.items[i];

        variables_set(&planner->plan->env, rule->name, rule->value, rule->origin)->is_doubtful =
            area != NULL;
    }
    return result;
}

int plan_environment(Planner *planner, Error *err)
{
    const EnvRules *rules = &planner->policy->env;

    add_defaults(planner);
    for (size_t i = 0; i < rules->count; i++) {
        const EnvRule *rule = &rules->items[i];

        if (!rule->file)
            apply_rule(planner->plan, rule);
        else if (apply_file(planner, rule->file, err) < 0)
            return error_wrap(err, "cannot use the env file (%s)", rule->origin);
    }
    return 0;
}

static void show_named_file(Planner *planner, const Variable *variable, const char *path)
{
    AUTO_RESOLVED Resolved file = {0};
    Error ignored;

    /* A path that leads nowhere outside leads nowhere inside, and the server reports that. */
    if (path[0] != '/' || resolve_path(planner->territory, path, &file, &ignored) < 0 ||
        !file.exists || system_is_kernel_tree(file.real))
        return;

    bool is_doubtful = variable->is_doubtful || file.planted;
    bool is_broad = path_is_within(planner->home, file.real) || text_equal(file.real, "/tmp");

    if (!is_doubtful && !is_broad)
        planner_show(planner, &file, ROLE_PROGRAM, variable->name);
    else if (!mounts_show_in_place(planner->mounts, file.real))
        plan_remark(planner->plan, REMARK_WARNING,
                    "not showing the path in %s, since %s; grant it with --read", variable->name,
                    is_broad ? "it holds far more than certificates"
                             : "a server could have chosen it");
}

int plan_certificates(Planner *planner, Error *err)
{
    AUTO_STRLIST StrList seen = {0};

    (void)err;
    for (const char *const *name = FILE_VARIABLES; *name; name++) {
        const Variable *variable = variables_find(&planner->plan->env, *name);
        AUTO_STRLIST StrList paths = {0};

        if (!variable || strlist_has(&seen, variable->value))
            continue;
        if (!variable->is_doubtful)
            strlist_add(&seen, variable->value);
        strlist_split(&paths, variable->value, text_equal(*name, "SSL_CERT_DIR") ? ":" : "");
        for (size_t i = 0; i < paths.count; i++)
            show_named_file(planner, variable, paths.items[i]);
    }
    return 0;
}
