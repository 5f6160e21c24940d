#include "learn/changes.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/load.h"
#include "policy/options.h"
#include "policy/reference.h"
#include "policy/secrecy.h"
#include "policy/yaml_text.h"

void changes_set(json_t *changes, const char *key, const char *text)
{
    json_put(changes, key, yaml_string(text));
}

void changes_add(json_t *changes, const char *key, json_t *item)
{
    if (!json_object_get(changes, key))
        json_put(changes, key, json_new_array());

    json_t *list = json_object_get(changes, key);

    for (size_t i = 0; i < json_array_size(list); i++) {
        if (json_equal(json_array_get(list, i), item)) {
            json_decref(item);
            return;
        }
    }
    json_push(list, item);
}

json_t *changes_path(const char *home, const char *path)
{
    const char *below = text_equal(home, "/") ? NULL : path_below(path, home);
    AUTO_FREE char *short_form = below ? path_join("~", below) : xstrdup(path);
    AUTO_FREE char *spelt = reference_spell(short_form, &REFERENCE_IN_CONFIG);

    return yaml_string(spelt);
}

static bool is_from_flag(const json_t *setting)
{
    return text_starts_with(json_string_at(setting, "origin"), "--");
}

static bool is_given_elsewhere(const json_t *items, const char *text)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        if (!is_from_flag(json_array_get(items, i)) &&
            text_equal(json_string_at(json_array_get(items, i), "text"), text))
            return true;
    return false;
}

static int carry(json_t *changes, const Policy *policy, const Option *option, const char *text,
                 Error *err)
{
    bool is_path =
        option->kind == KIND_PATH || option->kind == KIND_PATHS || option->kind == KIND_ENV_FILES;

    /* The description has escaped it, so the entry would name something else. */
    if (strstr(text, "\\x"))
        return error_set(err, EILSEQ, "%s %s cannot be written to a config file", option->flag,
                         text);

    json_t *value = is_path ? changes_path(policy->home, text) : yaml_string(text);

    if (option_is_list(option))
        changes_add(changes, option->key, value);
    else
        json_put(changes, option->key, value);
    return 0;
}

static int carry_option(json_t *changes, const Policy *policy, const json_t *setting, Error *err)
{
    const Option *option = option_by_key(json_string_at(setting, "key"));
    const json_t *items = json_object_get(setting, "value");

    /* The back end may have been chosen for learning's sake. */
    if (option->traits & OPTION_NO_KEY || option->kind == KIND_ENV || !is_from_flag(setting) ||
        text_equal(option->key, "isolation.type"))
        return 0;
    if (!option_is_list(option))
        return carry(changes, policy, option, json_string_at(setting, "text"), err);
    if (option->traits & OPTION_REPLACES)
        json_put(changes, option->key, json_new_array());
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const char *text = json_string_at(item, "text");

        if (is_from_flag(item) && !is_given_elsewhere(items, text) &&
            carry(changes, policy, option, text, err) < 0)
            return -1;
    }
    return 0;
}

static void carry_variables(json_t *changes, const EnvRules *env, StrList *notes)
{
    for (size_t i = 0; i < env->count; i++) {
        const EnvRule *rule = &env->items[i];

        if (!rule->name || !text_starts_with(rule->origin, "--"))
            continue;
        if (rule->value)
            strlist_addf(notes, "--env %s=...: a value is never saved, so keep this flag",
                         rule->name);
        else
            changes_add(changes, "env", yaml_string(rule->name));
    }
}

static void carry_command(json_t *changes, const Policy *policy, StrList *notes)
{
    const StrList *args = &policy->args;
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_FREE char *real = strchr(policy->command, '/') && path_has_dot_dot(policy->command)
                               ? realpath(policy->command, NULL)
                               : NULL;
    AUTO_FREE char *program = path_absolute(policy->cwd ?: here ?: "/", real ?: policy->command);
    AUTO_JSON json_t *list = json_new_array();

    for (size_t i = 0; i < args->count; i++) {
        if (secrecy_in_argument(i ? args->items[i - 1] : NULL, args->items[i])) {
            strlist_addf(notes,
                         "the command: its argument %zu may be a secret, so start the "
                         "server with --name %s -- COMMAND",
                         i + 1, policy->name);
            return;
        }
        json_push(list, yaml_string(args->items[i]));
    }
    json_put(changes, "command",
             strchr(policy->command, '/') ? changes_path(policy->home, program)
                                          : yaml_string(policy->command));
    if (args->count)
        json_put(changes, "args", json_incref(list));
}

int changes_from_flags(json_t *changes, const Policy *policy, StrList *notes, Error *err)
{
    AUTO_JSON json_t *settings = policy_describe(policy);

    if (policy->command && text_equal(policy_origin(policy, "command"), "command line"))
        carry_command(changes, policy, notes);
    carry_variables(changes, &policy->env, notes);
    for (size_t i = 0; i < json_array_size(settings); i++)
        if (carry_option(changes, policy, json_array_get(settings, i), err) < 0)
            return -1;
    return 0;
}
