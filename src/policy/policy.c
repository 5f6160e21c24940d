/* Releasing a policy. */
#include "base/cleanup.h"
#include "policy/apply.h"
#include "policy/load.h"

static void path_rules_clear(PathRules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        free(rules->items[i].source);
        free(rules->items[i].target);
        free(rules->items[i].origin);
    }
    free(rules->items);
    *rules = (PathRules){0};
}

static void host_rules_clear(HostRules *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        host_rule_clear(&rules->items[i]);
    free(rules->items);
    *rules = (HostRules){0};
}

static void ports_clear(Ports *ports)
{
    free(ports->items);
    *ports = (Ports){0};
}

static void string_clear(char **string)
{
    free(*string);
    *string = NULL;
}

void option_reset(Policy *policy, const Option *option)
{
    void *field = (char *)policy + option->offset;

    strlist_clear(&policy->origins[option_index(option)]);
    switch (option->kind) {
    case KIND_TEXT:
    case KIND_NAME:
    case KIND_PROFILE:
    case KIND_HOSTNAME:
    case KIND_COMMAND:
    case KIND_PATH:
        string_clear(field);
        break;
    case KIND_ARGS:
    case KIND_WORDS:
        strlist_clear(field);
        break;
    case KIND_PATHS:
        path_rules_clear(field);
        break;
    case KIND_ENV:
    case KIND_ENV_FILES:
        env_rules_clear(field);
        break;
    case KIND_HOSTS:
        host_rules_clear(field);
        break;
    case KIND_PORTS:
        ports_clear(field);
        break;
    default:
        break;
    }
}

void policy_free(Policy *policy)
{
    if (!policy)
        return;
    for (size_t i = 0; i < option_count; i++)
        option_reset(policy, &options[i]);
    line_extras_clear(&policy->isolation.line);
    strlist_clear(&policy->warnings);
    strlist_clear(&policy->package.read);
    strlist_clear(&policy->package.write);
    strlist_clear(&policy->package.argv);
    free(policy->package.bin_folder);
    free(policy->origins);
    free(policy->home);
    free(policy->default_store);
    free(policy->config_folder);
    free(policy);
}
