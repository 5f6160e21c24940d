/* The server's environment. The config file inside keeps each ${VAR}, so the platform only has to
 * hand variables to the container by name, and no value passes through its own expansion. */
#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "export/image.h"
#include "export/service.h"
#include "policy/options.h"
#include "policy/reference.h"
#include "policy/secrecy.h"

/* This machine's values would mean nothing in a container, where the server gets its own. */
static const char *const OWN_IN_CONTAINER[] = {"HOME",   "HOSTNAME", "LOGNAME", "PATH",
                                               "TMPDIR", "USER",     NULL};

/* The container's variables are also those of the mcpcage in it. */
static bool steers_mcpcage(const char *name)
{
    for (size_t i = 0; i < option_count; i++)
        if (options[i].variable && text_equal(name, options[i].variable))
            return true;
    return text_starts_with(name, "MCPCAGE_") || text_starts_with(name, "LD_");
}

static void ask_for(Service *service, const EnvRule *rule, const char *name, StrList *list)
{
    Error err;

    if (!steers_mcpcage(name) && !text_is_one_of(name, OWN_IN_CONTAINER)) {
        strlist_add_once(list, name);
        return;
    }
    error_fill(&err, EINVAL, "%s cannot be handed to a container, which reads it itself", name);
    error_add_mend(&err, "write the value out, or take it from a variable of another name");
    service_refuse(service, "env", rule->origin, &err);
}

/* Named after the server too, since all the servers of a Compose file share one environment. */
static char *replace_secret(Service *service, const EnvRule *rule)
{
    AUTO_FREE char *stem = service_variable_stem(service);
    AUTO_FREE char *name =
        xasprintf("%s%s_%s", isdigit((unsigned char)stem[0]) ? "_" : "", stem, rule->name);

    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    service_comment(service, "The value of %s looks like a secret, so it is taken from %s.",
                    rule->name, name);
    strlist_addf(&service->report->warnings,
                 "%s: the value of %s (%s) looks like a secret, so it is left out: supply it as "
                 "%s, or add --not-secret %s",
                 service->policy->name, rule->name, rule->origin, name, rule->name);
    strlist_add(&service->stand_ins, name);
    return reference_to(name);
}

/* Under `run`, what is below ~ and not granted is in the server's own home. */
static char *move_home(const Service *service, const char *value)
{
    const char *home = service->policy->home;
    const char *rest = value[0] == '/' && !text_equal(home, "/") ? path_below(value, home) : NULL;
    const char *script = service->payload.script;

    for (size_t i = 0; rest && i < service->volumes.count; i++)
        if (path_is_within(value, service->volumes.items[i].target))
            rest = NULL;
    if (!rest || (script && text_equal(value, script)))
        return xstrdup(value);
    return xasprintf(IMAGE_STORE "/servers/%s/home%s%s", service->policy->name, *rest ? "/" : "",
                     rest);
}

static json_t *restate_value(Service *service, const EnvRule *rule)
{
    bool is_secret = secrecy_in_value(rule->name, rule->value) &&
                     !strlist_has(&service->request->not_secret, rule->name);
    AUTO_FREE char *value =
        is_secret ? replace_secret(service, rule) : move_home(service, rule->value);
    AUTO_STRLIST StrList names = {0};
    Error err;

    if (text_equal(value, "~") || text_starts_with(value, "~/")) {
        error_fill(&err, EINVAL, "the value of %s starts with a ~ that a config file would expand",
                   rule->name);
        error_add_mend(&err, "write the whole path");
        service_refuse(service, "env", rule->origin, &err);
    }
    reference_add_names(value, &names);
    for (size_t i = 0; i < names.count; i++)
        ask_for(service, rule, names.items[i], &service->required);
    return inner_config_text(value);
}

static json_t *member(json_t *level, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(level, key))
        json_put(level, key, make());
    return json_object_get(level, key);
}

static void restate_rule(Service *service, const EnvRule *rule, json_t *level)
{
    if (rule->file) {
        AUTO_FREE char *inside = service_env_file(service->env_files.count);

        strlist_add(&service->env_files, rule->file);
        json_push(member(level, "envFile", json_new_array), json_text(inside));
    } else if (rule->value) {
        json_put(member(level, "env", json_new_object), rule->name, restate_value(service, rule));
    } else if (!text_is_one_of(rule->name, OWN_IN_CONTAINER)) {
        ask_for(service, rule, rule->name, &service->optional);
        json_put(member(level, "env", json_new_object), rule->name, json_null());
    }
}

static bool is_replaced(const EnvRules *rules, size_t index)
{
    for (size_t i = index + 1; rules->items[index].name && i < rules->count; i++)
        if (rules->items[i].name && text_equal(rules->items[i].name, rules->items[index].name))
            return true;
    return false;
}

void variables_restate(Service *service)
{
    const EnvRules *rules = &service->policy->env;
    size_t split = 0;
    Error err;

    /* Within a level `env` beats `envFile`, so a file that beats a variable needs a higher one. */
    for (size_t i = 1; i < rules->count; i++) {
        if (!rules->items[i].file || rules->items[i - 1].file)
            continue;
        if (split) {
            error_fill(&err, EINVAL, "env files and variables take turns on three levels");
            error_add_mend(&err, "name this file in the server's entry");
            service_refuse(service, "envFile", rules->items[i].origin, &err);
        }
        split = i;
    }
    json_put(member(service->defaults, "env", json_new_object), "TMPDIR", json_text("/tmp"));
    for (size_t i = 0; i < rules->count; i++)
        if (!is_replaced(rules, i))
            restate_rule(service, &rules->items[i], i < split ? service->defaults : service->entry);
}
