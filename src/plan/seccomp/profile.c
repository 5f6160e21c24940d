#include "plan/seccomp/profile.h"

#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "policy/encoding.h"
#include "policy/spelling.h"

#if defined(__x86_64__)
static const char *const THIS_PROCESSOR[] = {"amd64", "x86_64", "SCMP_ARCH_X86_64", NULL};
#elif defined(__aarch64__)
static const char *const THIS_PROCESSOR[] = {"arm64", "aarch64", "SCMP_ARCH_AARCH64", NULL};
#else
#error "The filter's checks on arguments are written for x86-64 and aarch64."
#endif

enum {
    MAX_ERRNO = 4095,
    MAX_RULES = 4096,
};

const char *const PROFILE_OPERATORS[] = {
    [SCMP_CMP_NE] = "SCMP_CMP_NE",
    [SCMP_CMP_LT] = "SCMP_CMP_LT",
    [SCMP_CMP_LE] = "SCMP_CMP_LE",
    [SCMP_CMP_EQ] = "SCMP_CMP_EQ",
    [SCMP_CMP_GE] = "SCMP_CMP_GE",
    [SCMP_CMP_GT] = "SCMP_CMP_GT",
    [SCMP_CMP_MASKED_EQ] = "SCMP_CMP_MASKED_EQ",
};

static const struct {
    const char *name;
    uint32_t action;
} ACTIONS[] = {
    {"SCMP_ACT_ALLOW", SCMP_ACT_ALLOW},
    {"SCMP_ACT_LOG", SCMP_ACT_LOG},
    {"SCMP_ACT_ERRNO", SCMP_ACT_ERRNO(0)},
    {"SCMP_ACT_TRAP", SCMP_ACT_TRAP},
    {"SCMP_ACT_KILL", SCMP_ACT_KILL},
    {"SCMP_ACT_KILL_THREAD", SCMP_ACT_KILL_THREAD},
    {"SCMP_ACT_KILL_PROCESS", SCMP_ACT_KILL_PROCESS},
};

const char *profile_action_name(uint32_t action)
{
    for (size_t i = 0; i < ARRAY_LEN(ACTIONS); i++)
        if (ACTIONS[i].action == action)
            return ACTIONS[i].name;
    return "SCMP_ACT_ERRNO"; /* The only one that carries a number. */
}

typedef struct {
    Ruleset *ruleset;
    StrList unknown; /* Names that can be skipped without allowing anything. */
    Error *err;
} Reader;

/* Go's encoder, which writes these files, puts null for what is not set. */
static json_t *member(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);

    return json_is_null(value) ? NULL : value;
}

static int check_keys(json_t *object, const char *const *known, Error *err)
{
    const char *key = NULL;
    json_t *value = NULL;

    if (!json_is_object(object))
        return error_set(err, EINVAL, "expected an object");
    json_object_foreach(object, key, value)
    {
        if (text_is_one_of(key, known))
            continue;

        AUTO_STRLIST StrList keys = {0};

        for (; *known; known++)
            strlist_add(&keys, *known);
        error_set(err, EINVAL, "the key '%s' is unknown, or cannot be enforced", key);
        return spelling_mend(err, key, &keys, "the keys here are");
    }
    return 0;
}

static int read_names(const json_t *object, const char *key, StrList *names, Error *err)
{
    const json_t *list = member(object, key);

    if (list && !json_is_array(list))
        return error_set(err, EINVAL, "'%s' must be a list of strings", key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));

        if (!name)
            return error_set(err, EINVAL, "'%s' must be a list of strings", key);
        strlist_add(names, name);
    }
    return 0;
}

/* Leaves *value alone if the key is absent. */
static int read_number(const json_t *object, const char *key, uint64_t max, uint64_t *value,
                       Error *err)
{
    const json_t *number = member(object, key);

    if (!number)
        return 0;
    if (!json_is_integer(number) || json_integer_value(number) < 0 ||
        (uint64_t)json_integer_value(number) > max)
        return error_set(err, EINVAL, "'%s' must be a whole number from 0 to %ju", key,
                         (uintmax_t)max);
    *value = (uint64_t)json_integer_value(number);
    return 0;
}

/* Podman names the error, and the name beats the number. */
static int read_errno_name(const json_t *object, const char *key, uint64_t *code, Error *err)
{
    static const struct {
        const char *name;
        int code;
    } known[] = {
        {"EPERM", EPERM},     {"ENOENT", ENOENT},         {"EIO", EIO},
        {"EACCES", EACCES},   {"EINVAL", EINVAL},         {"ENOSYS", ENOSYS},
        {"ENOTSUP", ENOTSUP}, {"EOPNOTSUPP", EOPNOTSUPP}, {"EAFNOSUPPORT", EAFNOSUPPORT},
    };
    const char *name = json_string_value(member(object, key));

    if (!member(object, key) || (name && !*name))
        return 0;
    for (size_t i = 0; name && i < ARRAY_LEN(known); i++) {
        if (text_equal(name, known[i].name)) {
            *code = (uint64_t)known[i].code;
            return 0;
        }
    }
    error_set(err, EINVAL, "'%s' does not name a known error", key);
    return error_mend(err, "give its number as '%sRet' instead", key);
}

static int read_action(const json_t *object, bool is_default, uint32_t *ret, Error *err)
{
    const char *key = is_default ? "defaultAction" : "action";
    const char *name = json_string_value(member(object, key));
    uint64_t code = EPERM;

    if (!name)
        return error_set(err, EINVAL, "'%s' is missing, or not a string", key);
    if (read_number(object, is_default ? "defaultErrnoRet" : "errnoRet", MAX_ERRNO, &code, err) <
            0 ||
        read_errno_name(object, is_default ? "defaultErrno" : "errno", &code, err) < 0)
        return -1;

    for (size_t i = 0; i < ARRAY_LEN(ACTIONS); i++) {
        if (text_equal(name, ACTIONS[i].name)) {
            *ret = ACTIONS[i].action == SCMP_ACT_ERRNO(0) ? SCMP_ACT_ERRNO((uint32_t)code)
                                                          : ACTIONS[i].action;
            return 0;
        }
    }
    error_set(err, EINVAL, "the action '%s' is unknown, or cannot be enforced", name);
    return error_mend(err, "use SCMP_ACT_ALLOW, _LOG, _ERRNO, _TRAP, _KILL or _KILL_PROCESS");
}

static int read_condition(json_t *object, struct scmp_arg_cmp *ret, Error *err)
{
    static const char *const known_keys[] = {"index", "value", "valueTwo", "op", NULL};
    const char *name = json_string_value(member(object, "op"));
    uint64_t index = 0;
    uint64_t first = 0;
    uint64_t second = 0;

    if (check_keys(object, known_keys, err) < 0 ||
        read_number(object, "index", MAX_CONDITIONS - 1, &index, err) < 0 ||
        read_number(object, "value", INT64_MAX, &first, err) < 0 ||
        read_number(object, "valueTwo", INT64_MAX, &second, err) < 0)
        return -1;
    for (size_t op = SCMP_CMP_NE; name && op < ARRAY_LEN(PROFILE_OPERATORS); op++) {
        if (text_equal(name, PROFILE_OPERATORS[op])) {
            *ret = (struct scmp_arg_cmp){(unsigned)index, (enum scmp_compare)op, first, second};
            return 0;
        }
    }
    return error_set(err, EINVAL,
                     "'op' must be SCMP_CMP_EQ, _NE, _LT, _LE, _GT, _GE or _MASKED_EQ");
}

static int read_conditions(const json_t *entry, CallRule *rule, Error *err)
{
    const json_t *list = member(entry, "args");

    if ((list && !json_is_array(list)) || json_array_size(list) > MAX_CONDITIONS)
        return error_set(err, EINVAL, "'args' must be a list of at most %d", MAX_CONDITIONS);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (read_condition(json_array_get(list, i), &rule->conditions[rule->condition_count++],
                           err) < 0)
            return error_wrap(err, "args[%zu]", i);
    return 0;
}

static int kernel_is_at_least(const json_t *version, bool *ret, Error *err)
{
    const char *wanted = json_string_value(version);
    struct utsname system;

    if (!wanted || !strchr(wanted, '.') || wanted[strspn(wanted, "0123456789.")])
        return error_set(err, EINVAL, "'minKernel' must be a version such as \"4.8\"");
    if (uname(&system) < 0)
        return error_errno(err, "cannot learn the kernel's version");
    *ret = strverscmp(system.release, wanted) >= 0;
    return 0;
}

/* Counts the tests in `includes` or `excludes` that hold here, and those that do not. A server
 * has no capability over the host, so a test for one never holds. */
static int count_tests(json_t *tests, int *holding, int *failing, Error *err)
{
    static const char *const known_keys[] = {"arches", "caps", "minKernel", NULL};
    AUTO_STRLIST StrList arches = {0};
    AUTO_STRLIST StrList caps = {0};
    bool holds = false;

    if (!tests)
        return 0;
    if (check_keys(tests, known_keys, err) < 0 || read_names(tests, "arches", &arches, err) < 0 ||
        read_names(tests, "caps", &caps, err) < 0)
        return -1;
    *failing += caps.count > 0;
    for (size_t i = 0; i < arches.count; i++)
        holds = holds || text_is_one_of(arches.items[i], THIS_PROCESSOR);
    if (arches.count > 0)
        ++*(holds ? holding : failing);
    if (member(tests, "minKernel")) {
        if (kernel_is_at_least(member(tests, "minKernel"), &holds, err) < 0)
            return -1;
        ++*(holds ? holding : failing);
    }
    return 0;
}

/* As in runc and crun, conditions that share an argument are alternatives. */
static void add_rule(CallRules *rules, const CallRule *rule)
{
    unsigned seen = 0;
    bool shared = false;

    for (unsigned i = 0; i < rule->condition_count; i++) {
        shared = shared || (seen & (1U << rule->conditions[i].arg));
        seen |= 1U << rule->conditions[i].arg;
    }
    if (!shared)
        call_rules_add(rules, *rule);
    for (unsigned i = 0; shared && i < rule->condition_count; i++)
        call_rules_add(rules, (CallRule){rule->call, rule->action, 1, {rule->conditions[i]}});
}

static int add_calls(Reader *reader, const StrList *names, CallRule rule)
{
    for (size_t i = 0; i < names->count; i++) {
        rule.call = call_number(names->items[i]);
        if (rule.call == CALL_UNKNOWN && !action_allows(rule.action) &&
            action_allows(reader->ruleset->otherwise))
            return call_unknown(names->items[i], reader->err);
        if (rule.call == CALL_UNKNOWN && action_allows(rule.action))
            strlist_add_once(&reader->unknown, names->items[i]);
        add_rule(&reader->ruleset->calls, &rule);
        if (reader->ruleset->calls.count + reader->unknown.count > MAX_RULES)
            return error_set(reader->err, E2BIG, "there are more than %d rules", MAX_RULES);
    }
    return 0;
}

static int read_entry(Reader *reader, json_t *entry)
{
    static const char *const known_keys[] = {"names", "name",    "action",   "errnoRet", "errno",
                                             "args",  "comment", "includes", "excludes", NULL};
    AUTO_STRLIST StrList names = {0};
    Error *err = reader->err;
    CallRule rule = {0};
    int against = 0;
    int in_favour = 0;

    if (check_keys(entry, known_keys, err) < 0 || read_names(entry, "names", &names, err) < 0 ||
        read_action(entry, false, &rule.action, err) < 0 ||
        read_conditions(entry, &rule, err) < 0 ||
        count_tests(member(entry, "includes"), &in_favour, &against, err) < 0 ||
        count_tests(member(entry, "excludes"), &against, &in_favour, err) < 0)
        return -1;
    if (json_string_length(member(entry, "name")) > 0)
        strlist_add(&names, json_string_value(member(entry, "name")));
    if (names.count == 0)
        return error_set(err, EINVAL, "'names' is missing or empty");
    return against > 0 ? 0 : add_calls(reader, &names, rule);
}

/* These change logging and speed, or threads that do not exist yet, and so nothing that is allowed.
 */
static int check_flags(const json_t *profile, Error *err)
{
    static const char *const harmless[] = {"SECCOMP_FILTER_FLAG_TSYNC", "SECCOMP_FILTER_FLAG_LOG",
                                           "SECCOMP_FILTER_FLAG_SPEC_ALLOW", NULL};
    AUTO_STRLIST StrList flags = {0};

    if (read_names(profile, "flags", &flags, err) < 0)
        return -1;
    for (size_t i = 0; i < flags.count; i++)
        if (!text_is_one_of(flags.items[i], harmless))
            return error_set(err, EINVAL, "the flag '%s' cannot be enforced", flags.items[i]);
    return 0;
}

static int read_profile(Reader *reader, json_t *profile)
{
    static const char *const known_keys[] = {"defaultAction", "defaultErrnoRet", "defaultErrno",
                                             "architectures", "archMap",         "flags",
                                             "syscalls",      "comment",         NULL};
    const json_t *entries = member(profile, "syscalls");

    if (check_keys(profile, known_keys, reader->err) < 0 || check_flags(profile, reader->err) < 0 ||
        read_action(profile, true, &reader->ruleset->otherwise, reader->err) < 0)
        return -1;
    if (entries && !json_is_array(entries))
        return error_set(reader->err, EINVAL, "'syscalls' must be a list");
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (read_entry(reader, json_array_get(entries, i)) < 0)
            return error_wrap(reader->err, "syscalls[%zu]", i);
    return 0;
}

int profile_read(const char *text, Ruleset *ruleset, StrList *warnings, Error *err)
{
    Reader reader = {.ruleset = ruleset, .err = err};
    json_error_t problem;

    if (text_starts_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);

    AUTO_JSON json_t *profile = json_loads(text, JSON_REJECT_DUPLICATES, &problem);

    if (!profile)
        return error_set(err, EINVAL, "line %d, column %d: %s", problem.line, problem.column,
                         problem.text);

    int result = read_profile(&reader, profile);

    if (result == 0 && reader.unknown.count > 0) {
        AUTO_FREE char *names = strlist_join(&reader.unknown, ", ");

        strlist_addf(warnings,
                     "seccomp.profile names calls unknown here, which get its default: %s", names);
    }
    strlist_clear(&reader.unknown);
    return result;
}
