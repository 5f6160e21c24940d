#include "policy/apply.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/env.h"
#include "policy/expand.h"
#include "policy/name.h"
#include "policy/profile.h"
#include "policy/quantity.h"
#include "policy/spelling.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum {
    LIST_MAX_ITEMS = 65536,
    HOSTNAME_MAX_BYTES = 64,
    NICE_MAX = 19,
    MILLICPUS_MIN = 10, /* The kernel's shortest quota, 1 ms, in its usual period. */
};

static int read_choice(const Option *option, const char *text, int *ret, Error *err)
{
    AUTO_STRLIST StrList choices = {0};

    for (int i = 0; option->choices[i]; i++) {
        if (word_is(text, option->choices[i])) {
            *ret = i;
            return 0;
        }
        strlist_add(&choices, option->choices[i]);
    }

    AUTO_FREE char *all = strlist_join(&choices, ", ");

    error_fill(err, EINVAL, "'%.80s' is not one of %s", text, all);
    return spelling_mend(err, text, &choices, "write one of");
}

static int read_amount(const Option *option, const char *text, const char *unit, uint64_t *ret,
                       Error *err)
{
    switch (option->kind) {
    case KIND_CPUS:
        return cpus_parse(text, ret, err);
    case KIND_SIZE:
        return size_parse(text, unit, ret, err);
    case KIND_RATE:
        return rate_parse(text, unit, ret, err);
    case KIND_DURATION:
        return duration_parse(text, unit, ret, err);
    default:
        if (integer_parse(text, 1, option->most, ret, err) < 0)
            return error_mend(err, "write such a number, or 'unlimited' to lift the limit");
        return 0;
    }
}

static int read_limit(const Level *level, const Setting *setting, uint64_t *field, Error *err)
{
    const Option *option = setting->option;
    const char *text = setting->text;
    const char *unit = level->source == SOURCE_VARIABLES ? option->variable_unit : NULL;
    bool may_be_zero = option->traits & OPTION_MAY_BE_ZERO;
    uint64_t value = 0;

    if (word_is(text, "unlimited") || (option->kind == KIND_DURATION && word_is(text, "none")))
        value = UNLIMITED;
    else if (!(may_be_zero && word_is(text, "none")) &&
             read_amount(option, text, unit, &value, err) < 0)
        return -1;
    if (value == 0 && !may_be_zero) {
        error_fill(err, EINVAL, "a limit of zero would let nothing run");
        return error_mend(err, "write 'unlimited' to lift the limit");
    }
    if (option->kind == KIND_CPUS && value < MILLICPUS_MIN)
        return error_set(err, ERANGE, "'%.80s' is too small: the least is 0.01", text);
    *field = value;
    return 0;
}

static int read_nice(const char *text, int *field, Error *err)
{
    uint64_t value = 0;

    if (integer_parse(text, 0, NICE_MAX, &value, err) < 0)
        return -1;
    *field = (int)value;
    return 0;
}

static int read_user(const char *text, UserPolicy *field, Error *err)
{
    const char *colon = strchr(text, ':');
    AUTO_FREE char *user = xstrndup(text, strcspn(text, ":"));
    uint64_t uid = 0;
    uint64_t gid = 0;

    /* The highest value means "leave it as it is" to the kernel. */
    if (integer_parse(user, 0, UINT32_MAX - 1, &uid, err) < 0 ||
        (colon && integer_parse(colon + 1, 0, UINT32_MAX - 1, &gid, err) < 0))
        return error_mend(err, "write UID or UID:GID, with the numbers that 'id USER' shows");
    *field = (UserPolicy){
        .is_set = true, .has_gid = colon != NULL, .uid = (uid_t)uid, .gid = (gid_t)gid};
    return 0;
}

static int check_hostname(const char *text, Error *err)
{
    size_t length = strspn(text, LETTERS_AND_DIGITS "._-");

    if (strspn(text, LETTERS_AND_DIGITS) && !text[length] && length <= HOSTNAME_MAX_BYTES)
        return 0;
    error_fill(err, EINVAL, "'%.80s' is not a host name", text);
    return error_mend(err, "use up to %d letters, digits, dots and hyphens", HOSTNAME_MAX_BYTES);
}

static int read_string(const Policy *policy, const Level *level, const Setting *setting,
                       char **field, Error *err)
{
    OptionKind kind = setting->option->kind;
    const char *text = setting->text;
    char *value = NULL;
    int result = 0;

    if (kind == KIND_NAME)
        result = server_name_check(text, err);
    else if (kind == KIND_PROFILE)
        result = profile_name_read(text, &value, err);
    else if (kind == KIND_HOSTNAME)
        result = check_hostname(text, err);
    else if (kind == KIND_PATH)
        result = expand_path(level, setting->option, text, policy->home, &value, err);
    else if (!*text)
        result = error_set(err, EINVAL, "%s is empty", kind == KIND_COMMAND ? "the command" : "it");
    else if (level->source == SOURCE_FILE && kind == KIND_COMMAND)
        result = expand_command(level, text, policy->home, &value, err);
    if (result < 0)
        return -1;
    free(*field);
    *field = value ? value : xstrdup(text);
    return 0;
}

static int add_path(const Policy *policy, const Level *level, const Setting *setting,
                    PathRules *rules, Error *err)
{
    AUTO_FREE char *source = NULL;
    char *target = NULL;

    if (expand_path(level, setting->option, setting->text, policy->home, &source, err) < 0 ||
        (setting->second && expand_target(level, setting->second, policy->home, &target, err) < 0))
        return -1;
    *LIST_APPEND(rules) = (PathRule){
        .source = TAKE_PTR(source), .target = target, .origin = xstrdup(setting->origin)};
    return 0;
}

static int add_env(Policy *policy, const Level *level, const Setting *setting, Error *err)
{
    EnvRule rule = {0};

    if (setting->option->kind == KIND_ENV_FILES) {
        if (expand_path(level, setting->option, setting->text, policy->home, &rule.file, err) < 0)
            return -1;
    } else {
        if (env_name_check(setting->text, setting->second != NULL, err) < 0)
            return -1;
        if (setting->second && level->source != SOURCE_FILE)
            rule.value = xstrdup(setting->second);
        else if (setting->second &&
                 expand_value(level, setting->second, policy->home, &rule.value, err) < 0)
            return error_wrap(err, "%s", setting->text);
        rule.name = xstrdup(setting->text);
    }
    rule.origin = xstrdup(setting->origin);
    *LIST_APPEND(&policy->env) = rule;
    return 0;
}

static int add_host(const Setting *setting, HostRules *rules, Error *err)
{
    HostRule rule;

    if (host_rule_parse(setting->text, &rule, err) < 0)
        return -1;
    rule.origin = xstrdup(setting->origin);
    *LIST_APPEND(rules) = rule;
    return 0;
}

static int add_port(const char *text, Ports *ports, Error *err)
{
    uint64_t port = 0;

    if (integer_parse(text, 1, UINT16_MAX, &port, err) < 0)
        return error_mend(err, "write one port number, such as 8080");
    for (size_t i = 0; i < ports->count; i++)
        if (ports->items[i] == port)
            return 1;
    *LIST_APPEND(ports) = (uint16_t)port;
    return 0;
}

static int add_capability(const char *text, bool *bind_low_ports, Error *err)
{
    if (!word_is(text, "NET_BIND_SERVICE") && !word_is(text, "CAP_NET_BIND_SERVICE")) {
        error_fill(err, EINVAL, "the capability '%.80s' cannot be added", text);
        return error_mend(err, "only NET_BIND_SERVICE can");
    }
    if (*bind_low_ports)
        return 1;
    *bind_low_ports = true;
    return 0;
}

static int add_word(const Option *option, const char *text, StrList *words, Error *err)
{
    int choice = 0;

    if (option->choices && read_choice(option, text, &choice, err) < 0)
        return -1;
    strlist_add(words, option->choices ? option->choices[choice] : text);
    return 0;
}

/* Returns 0, 1 for an item that the list has already, or -1. */
static int store(Policy *policy, const Level *level, const Setting *setting, Error *err)
{
    void *field = (char *)policy + setting->option->offset;
    const char *text = setting->text;

    switch (setting->option->kind) {
    case KIND_BOOL:
        return bool_parse(text, field, err);
    case KIND_CHOICE:
        return read_choice(setting->option, text, field, err);
    case KIND_TEXT:
    case KIND_NAME:
    case KIND_PROFILE:
    case KIND_HOSTNAME:
    case KIND_COMMAND:
    case KIND_PATH:
        return read_string(policy, level, setting, field, err);
    case KIND_USER:
        return read_user(text, field, err);
    case KIND_CPUS:
    case KIND_SIZE:
    case KIND_RATE:
    case KIND_DURATION:
    case KIND_COUNT:
        return read_limit(level, setting, field, err);
    case KIND_NICE:
        return read_nice(text, field, err);
    case KIND_ARGS:
    case KIND_WORDS:
        return add_word(setting->option, text, field, err);
    case KIND_PATHS:
        return add_path(policy, level, setting, field, err);
    case KIND_ENV:
    case KIND_ENV_FILES:
        return add_env(policy, level, setting, err);
    case KIND_HOSTS:
        return add_host(setting, field, err);
    case KIND_PORTS:
        return add_port(text, field, err);
    case KIND_CAPABILITIES:
        return add_capability(text, field, err);
    }
    abort();
}

int setting_apply(Policy *policy, const Level *level, const Setting *setting, Error *err)
{
    const Option *option = setting->option;
    StrList *origins = &policy->origins[option_index(option)];
    int result = 1;

    if (origins->count >= LIST_MAX_ITEMS)
        result = error_set(err, E2BIG, "the list has more than %d items", LIST_MAX_ITEMS);
    else if (setting->text)
        result = store(policy, level, setting, err);
    else if (option->traits & OPTION_REPLACES)
        result = 0; /* Its emptiness has an origin too. */
    if (result < 0)
        return level_blame(level, setting, err);
    if (!option_is_list(option))
        strlist_clear(origins);
    if (result == 0)
        strlist_add(origins, setting->origin);
    return 0;
}
