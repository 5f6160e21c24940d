/* A policy as JSON, for `explain`. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/load.h"
#include "policy/options.h"

const char *policy_origin(const Policy *policy, const char *key)
{
    const Option *option = option_by_key(key);
    const StrList *origins =
        option && policy->origins ? &policy->origins[option_index(option)] : NULL;

    return origins && origins->count ? origins->items[origins->count - 1] : ORIGIN_DEFAULT;
}

static void put(json_t *entry, json_t *value, const char *text)
{
    json_put(entry, "value", value);
    json_put(entry, "text", json_text(text));
}

static void put_text(json_t *entry, const char *text)
{
    put(entry, json_text(text), text ? text : "none");
}

static void put_number(json_t *entry, int64_t number)
{
    AUTO_FREE char *text = xasprintf("%" PRId64, number);

    put(entry, json_integer(number), text);
}

static void put_limit(json_t *entry, const Option *option, uint64_t value)
{
    OptionKind kind = option->kind;
    char text[48];

    if (value == UNLIMITED) {
        put(entry, json_null(), "unlimited");
    } else if (value == 0 && !option->initial) {
        put_text(entry, NULL);
    } else if (kind == KIND_CPUS) {
        text_format(text, sizeof text, "%.10g", (double)value / 1000);
        put(entry, json_real((double)value / 1000), text);
    } else if (kind == KIND_COUNT) {
        put_number(entry, (int64_t)value);
    } else {
        text_format(text, sizeof text, "%s%s",
                    kind == KIND_DURATION ? duration_text(value).text : size_text(value).text,
                    kind == KIND_RATE ? "/s" : "");
        put(entry, json_integer((json_int_t)value), text);
    }
}

static void put_user(json_t *entry, const UserPolicy *user)
{
    AUTO_FREE char *text =
        user->has_gid ? xasprintf("%u:%u", user->uid, user->gid) : xasprintf("%u", user->uid);

    put(entry, user->is_set ? json_text(text) : json_null(), user->is_set ? text : "the caller");
}

static void put_scalar(json_t *entry, const Option *option, const void *field)
{
    switch (option->kind) {
    case KIND_BOOL:
        put(entry, json_boolean(*(const bool *)field), *(const bool *)field ? "true" : "false");
        break;
    case KIND_CHOICE:
        put_text(entry, option->choices[*(const int *)field]);
        break;
    case KIND_USER:
        put_user(entry, field);
        break;
    case KIND_NICE:
        put_number(entry, *(const int *)field);
        break;
    case KIND_CPUS:
    case KIND_SIZE:
    case KIND_RATE:
    case KIND_DURATION:
    case KIND_COUNT:
        put_limit(entry, option, *(const uint64_t *)field);
        break;
    default:
        put_text(entry, *(char *const *)field);
    }
}

static void put_path_rule(json_t *item, const PathRule *rule)
{
    json_t *value = json_new_object();
    AUTO_FREE char *text =
        rule->target ? xasprintf("%s at %s", rule->source, rule->target) : xstrdup(rule->source);

    json_put(value, "source", json_text(rule->source));
    json_put(value, "target", json_text(rule->target ? rule->target : rule->source));
    put(item, value, text);
}

/* Variables and env files share a list. Returns the name of the next of either from *at on. */
static const char *next_env(const EnvRules *rules, bool want_file, size_t *at)
{
    while ((rules->items[*at].file != NULL) != want_file)
        ++*at;

    const EnvRule *rule = &rules->items[(*at)++];

    return want_file ? rule->file : rule->name;
}

/* A list that was replaced by an empty one has an origin, and no item. */
static size_t item_count(const Option *option, const void *field, const StrList *origins)
{
    if (option->kind == KIND_ARGS || option->kind == KIND_WORDS)
        return ((const StrList *)field)->count;
    return option->kind == KIND_PORTS ? ((const Ports *)field)->count : origins->count;
}

static void put_list(json_t *entry, const Option *option, const void *field, const StrList *origins)
{
    json_t *items = json_new_array();
    AUTO_STRLIST StrList texts = {0};
    size_t env_at = 0;

    for (size_t i = 0; i < item_count(option, field, origins); i++) {
        json_t *item = json_new_object();

        if (option->kind == KIND_PATHS)
            put_path_rule(item, &((const PathRules *)field)->items[i]);
        else if (option->kind == KIND_ENV || option->kind == KIND_ENV_FILES)
            put_text(item, next_env(field, option->kind == KIND_ENV_FILES, &env_at));
        else if (option->kind == KIND_HOSTS)
            put_text(item, ((const HostRules *)field)->items[i].text);
        else if (option->kind == KIND_PORTS)
            put_number(item, ((const Ports *)field)->items[i]);
        else if (option->kind == KIND_CAPABILITIES)
            put_text(item, "NET_BIND_SERVICE");
        else
            put_text(item, ((const StrList *)field)->items[i]);
        json_put(item, "origin", json_text(origins->items[i]));
        strlist_add(&texts, json_string_value(json_object_get(item, "text")));
        json_push(items, item);
    }

    AUTO_FREE char *text = strlist_join(&texts, option->kind == KIND_ARGS ? " " : ", ");

    bool allows_all = text_equal(option->key, "tools.allow") && !origins->count;

    put(entry, items, texts.count ? text : allows_all ? "all" : "none");
}

json_t *policy_describe(const Policy *policy)
{
    json_t *entries = json_new_array();

    for (const Option *option = options; option < options + option_count; option++) {
        if (!option->help)
            continue;

        const void *field = (const char *)policy + option->offset;
        json_t *entry = json_new_object();

        json_put(entry, "key", json_text(option->key));
        if (option_is_list(option))
            put_list(entry, option, field, &policy->origins[option_index(option)]);
        else
            put_scalar(entry, option, field);
        json_put(entry, "origin", json_text(policy_origin(policy, option->key)));
        json_push(entries, entry);
    }
    return entries;
}
