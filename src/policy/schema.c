/* A schema should take every file that mcpcage takes. So its patterns follow the lenient readers in
 * quantity.c, and leave to `check` what a pattern cannot say, such as the range of a size. */
#include "policy/schema.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "base/text.h"
#include "policy/options.h"
#include "policy/profile.h"
#include "policy/quantity.h"

#define NUMBER "\\+?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+)?\\s*"
#define NOT_ZERO "(?=[^1-9]*[1-9])"
#define NAME_PATTERN "[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
#define VARIABLE_PATTERN "[A-Za-z_][A-Za-z0-9_.-]*"
#define HOST_RULE_PATTERN                                                                \
    "(\\*\\.?|(\\*\\.)?[\\w-]+(\\.[\\w-]+)*\\.?(/\\d+)?|\\[?[\\da-fA-F.]*:[\\da-fA-F:./" \
    "\\]]+)(:\\d+)?"

#define PACK(...) ((json_t *)must_have(json_pack(__VA_ARGS__)))

static json_t *reference(const char *name)
{
    return PACK("{s:s+}", "$ref", "#/definitions/", name);
}

static json_t *either(json_t *first, json_t *second)
{
    return PACK("{s:[o,o]}", "anyOf", first, second);
}

/* YAML makes a number or a switch of some words, which mcpcage reads as the text that they are. */
static json_t *any_text(void)
{
    return PACK("{s:[s,s,s]}", "type", "string", "number", "boolean");
}

static json_t *text_matching(const char *pattern)
{
    json_t *schema = any_text();

    json_put(schema, "pattern", PACK("s++", "^(", pattern, ")$"));
    return schema;
}

static json_t *string_matching(const char *pattern)
{
    return PACK("{s:s,s:s++}", "type", "string", "pattern", "^\\s*(", pattern, ")\\s*$");
}

/* A pattern for any of the words, which spaces part, in any case. JSON Schema has no flag for it.
 */
static char *any_case(const char *words)
{
    AUTO_STRLIST StrList parts = {0};

    for (const char *at = words; *at; at++) {
        if (isalpha((unsigned char)*at))
            strlist_addf(&parts, "[%c%c]", tolower((unsigned char)*at),
                         toupper((unsigned char)*at));
        else
            strlist_addf(&parts, "%c", *at == ' ' ? '|' : *at);
    }
    return strlist_join(&parts, "");
}

/* Editors offer the list; the pattern takes the other spellings. */
static json_t *one_of(const char *words, bool takes_commas)
{
    AUTO_STRLIST StrList list = {0};
    AUTO_FREE char *word = any_case(words);
    AUTO_FREE char *pattern = takes_commas ? xasprintf("((%s)([\\s,]+|$))+", word) : xstrdup(word);
    json_t *values = json_new_array();

    strlist_split(&list, words, " ");
    for (size_t i = 0; i < list.count; i++)
        json_push(values, json_text(list.items[i]));
    return either(PACK("{s:o}", "enum", values), string_matching(pattern));
}

static json_t *choice(const Option *option)
{
    AUTO_STRLIST StrList choices = {0};

    for (size_t i = 0; option->choices[i]; i++)
        strlist_add(&choices, option->choices[i]);

    AUTO_FREE char *words = strlist_join(&choices, " ");

    return one_of(words, option_takes_commas(option));
}

static json_t *integer(json_int_t least, json_int_t most, const char *text_pattern)
{
    return either(PACK("{s:s,s:I,s:I}", "type", "integer", "minimum", least, "maximum", most),
                  string_matching(text_pattern));
}

static json_t *a_switch(void)
{
    AUTO_FREE char *words = any_case("true false yes no y n on off 0 1");

    return PACK("{s:[{s:s},{s:[i,i]},o]}", "anyOf", "type", "boolean", "enum", 0, 1,
                string_matching(words));
}

static char *units_pattern(char *(*units)(void))
{
    AUTO_FREE char *names = units();

    return any_case(names);
}

static json_t *limit(const Option *option)
{
    bool may_be_zero = option->traits & OPTION_MAY_BE_ZERO;
    AUTO_FREE char *words =
        any_case(may_be_zero || option->kind == KIND_DURATION ? "unlimited none" : "unlimited");
    AUTO_FREE char *units = units_pattern(option->kind == KIND_CPUS       ? cpus_unit_names
                                          : option->kind == KIND_DURATION ? duration_unit_names
                                                                          : size_unit_names);
    AUTO_FREE char *pattern = NULL;

    if (option->kind == KIND_COUNT) {
        pattern = xasprintf("%s|" NOT_ZERO NUMBER, words);
        return integer(1, (json_int_t)option->most, pattern);
    }
    if (option->kind == KIND_CPUS) {
        pattern = xasprintf("%s|" NOT_ZERO NUMBER "(%s)?", words, units);
        return either(PACK("{s:s,s:f}", "type", "number", "minimum", 0.01),
                      string_matching(pattern));
    }
    if (option->kind == KIND_DURATION)
        pattern = xasprintf("%s|" NOT_ZERO "(" NUMBER "(%s)\\s*)+", words, units);
    else
        pattern = xasprintf("%s|%s" NUMBER "(%s)%s", words, may_be_zero ? "0+|" : NOT_ZERO, units,
                            option->kind == KIND_RATE ? "\\s*(/\\s*[sS]([eE][cC])?)?" : "");
    return may_be_zero ? either(PACK("{s:i}", "const", 0), string_matching(pattern))
                       : string_matching(pattern);
}

static json_t *path(bool is_grant)
{
    /* Not empty, and no ~user or $NAME, which nothing expands. */
    return text_matching(is_grant ? "(?!~[^/]|\\$[A-Za-z]|(.*/)?\\.\\.(/|$))[\\s\\S]+"
                                  : "(?!~[^/]|\\$[A-Za-z])[\\s\\S]+");
}

static json_t *strict_object(json_t *properties)
{
    return PACK("{s:[s,s],s:o,s:b}", "type", "object", "null", "properties", properties,
                "additionalProperties", false);
}

static json_t *grant_with_target(void)
{
    return PACK("{s:s,s:{s:o,s:o},s:[s],s:b}", "type", "object", "properties", "source", path(true),
                "target", text_matching("(/|~|\\$\\{)[\\s\\S]*"), "required", "source",
                "additionalProperties", false);
}

static json_t *variables(void)
{
    return either(string_matching("[A-Za-z_]\\w*|" VARIABLE_PATTERN "=[\\s\\S]*"),
                  PACK("{s:s,s:{s:s},s:{s:[s,s,s,s]}}", "type", "object", "propertyNames",
                       "pattern", "^" VARIABLE_PATTERN "$", "additionalProperties", "type",
                       "string", "number", "boolean", "null"));
}

/* A single value, or one item of a list. */
static json_t *item(const Option *option)
{
    switch (option->kind) {
    case KIND_BOOL:
        return a_switch();
    case KIND_CHOICE:
    case KIND_WORDS:
        return option->choices ? choice(option) : any_text();
    case KIND_TEXT:
    case KIND_COMMAND:
        return text_matching("[\\s\\S]+");
    case KIND_NAME:
    case KIND_HOSTNAME:
        return text_matching(NAME_PATTERN);
    case KIND_PROFILE:
        return text_matching("\\s*" NAME_PATTERN "\\s*");
    case KIND_PATH:
    case KIND_PATHS:
    case KIND_ENV_FILES:
        return option->traits & OPTION_TAKES_TARGET ? either(path(true), grant_with_target())
                                                    : path(option->traits & OPTION_GRANT);
    case KIND_USER:
        return integer(0, UINT32_MAX - 1, "\\d+(:\\d+)?");
    case KIND_CPUS:
    case KIND_SIZE:
    case KIND_RATE:
    case KIND_DURATION:
    case KIND_COUNT:
        return limit(option);
    case KIND_NICE:
        return integer(0, 19, "0*1?\\d");
    case KIND_ARGS:
        return PACK("{s:[s,s,s,s]}", "type", "string", "number", "boolean", "null");
    case KIND_ENV:
        return variables();
    case KIND_HOSTS:
        return string_matching("(" HOST_RULE_PATTERN "([\\s,]+|$))+");
    case KIND_PORTS:
        return integer(1, UINT16_MAX, "(\\d+([\\s,]+|$))+");
    case KIND_CAPABILITIES:
        return one_of("NET_BIND_SERVICE CAP_NET_BIND_SERVICE", true);
    }
    abort();
}

static json_t *value_of(const Option *option)
{
    json_t *schema = item(option);
    AUTO_FREE char *meaning = option_key_meaning(option);

    if (option->kind == KIND_ARGS)
        schema = PACK("{s:[s,s],s:o}", "type", "array", "null", "items", schema);
    else if (option_is_list(option))
        schema = either(PACK("{s:[s,s],s:O}", "type", "array", "null", "items", schema), schema);
    json_put(schema, "description", json_text(meaning));
    if (option->initial)
        json_put(schema, "default",
                 option->kind == KIND_BOOL ? json_boolean(text_equal(option->initial, "true"))
                                           : json_text(option->initial));
    return schema;
}

/* Makes `key` a property, both as "limits.memory" and as "memory" below "limits". */
static void add_key(json_t *properties, const char *key)
{
    const char *dot = strchr(key, '.');

    json_put(properties, key, reference(key));
    if (!dot)
        return;

    AUTO_FREE char *section = xstrndup(key, (size_t)(dot - key));

    if (!json_object_get(properties, section))
        json_put(properties, section, strict_object(json_new_object()));
    json_put(json_object_get(json_object_get(properties, section), "properties"), dot + 1,
             reference(key));
}

/* A definition for each key, and "entry" for the map of them. */
static json_t *definitions(bool for_profile)
{
    json_t *all = json_new_object();
    json_t *properties = json_new_object();
    json_t *old_mode = one_of("partial", false);

    json_put(all, "entry", strict_object(properties));
    for (const Option *option = options; option < options + option_count; option++) {
        if (option->traits & OPTION_NO_KEY ||
            (for_profile && text_is_one_of(option->key, PROFILE_FOREIGN_KEYS)))
            continue;
        json_put(all, option->key, value_of(option));
        add_key(properties, option->key);
    }
    json_put(old_mode, "description", json_text("Another spelling of network.mode: partial."));
    json_put(all, "network.isolation", old_mode);
    add_key(properties, "network.isolation");
    return all;
}

static json_t *document(const char *title, json_t *properties, bool for_profile)
{
    json_put(properties, "version",
             PACK("{s:s,s:[i,s]}", "description", "The version of the format.", "enum", 1, "1"));
    return PACK("{s:s,s:s,s:s,s:o,s:[s],s:b,s:o}", "$schema",
                "http://json-schema.org/draft-07/schema#", "title", title, "type", "object",
                "properties", properties, "required", "version", "additionalProperties", false,
                "definitions", definitions(for_profile));
}

static json_t *described(const char *description, json_t *schema)
{
    return PACK("{s:s,s:[o]}", "description", description, "allOf", schema);
}

json_t *schema_of_config(void)
{
    json_t *properties = json_new_object();

    json_put(properties, "store", value_of(option_by_key("store")));
    json_put(properties, "defaults", described("Options for every server.", reference("entry")));
    json_put(properties, "servers",
             PACK("{s:s,s:[s,s],s:{s:s},s:o}", "description", "Each server's options, by its name.",
                  "type", "object", "null", "propertyNames", "pattern", "^" NAME_PATTERN "$",
                  "additionalProperties", reference("entry")));

    json_t *schema = document("mcpcage's config file", properties, false);

    json_put(schema, "patternProperties", PACK("{s:b}", "^(x-|\\$schema$)", true));
    return schema;
}

static json_t *some_texts(void)
{
    return either(any_text(), PACK("{s:s,s:o}", "type", "array", "items", any_text()));
}

static json_t *argument_rules(void)
{
    AUTO_STRLIST StrList names = {0};
    json_t *grants = json_new_array();

    strlist_split(&names, ARGUMENT_GRANT_NAMES, " ");
    for (size_t i = 0; i < names.count; i++)
        json_push(grants, json_text(names.items[i]));
    return PACK("{s:s,s:{s:s,s:{s:o,s:{s:o},s:o},s:[s,s],s:b}}", "type", "array", "items", "type",
                "object", "properties", "from", some_texts(), "grant", "enum", grants, "default",
                any_text(), "required", "from", "grant", "additionalProperties", false);
}

json_t *schema_of_profile(void)
{
    json_t *properties = json_new_object();

    json_put(properties, "description", described("One line, for the list.", any_text()));
    json_put(properties, "note", described("One line, for wrap to show.", any_text()));
    json_put(properties, "tested",
             described("The server and version that it was tested with, or false.", any_text()));
    json_put(properties, "extends", described("A profile to apply first.", any_text()));
    json_put(properties, "packages", described("What wrap picks it for.", some_texts()));
    json_put(properties, "arguments",
             described("Rules by which wrap adds grants.", argument_rules()));
    json_put(properties, "policy", described("The options that it sets.", reference("entry")));
    return document("A profile of mcpcage", properties, true);
}
