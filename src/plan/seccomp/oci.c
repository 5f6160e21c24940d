#include "plan/seccomp/oci.h"

#include <linux/seccomp.h>

#include "base/cleanup.h"
#include "plan/seccomp/builtin.h"
#include "plan/seccomp/flatten.h"
#include "plan/seccomp/profile.h"

static void put_action(json_t *object, const char *key, const char *errno_key, uint32_t action)
{
    json_put(object, key, json_text(profile_action_name(action)));
    if ((action & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO)
        json_put(object, errno_key, json_integer(action & SECCOMP_RET_DATA));
}

static json_t *describe_conditions(const CallRule *rule)
{
    json_t *list = json_new_array();

    for (unsigned i = 0; i < rule->condition_count; i++) {
        const struct scmp_arg_cmp *condition = &rule->conditions[i];
        json_t *each = json_new_object();

        json_put(each, "index", json_integer(condition->arg));
        json_put(each, "op", json_text(PROFILE_OPERATORS[condition->op]));
        json_put(each, "value", json_integer((json_int_t)condition->datum_a));
        if (condition->op == SCMP_CMP_MASKED_EQ)
            json_put(each, "valueTwo", json_integer((json_int_t)condition->datum_b));
        json_push(list, each);
    }
    return list;
}

/* Calls with the same action and conditions share an entry. */
static void add_entry(json_t *entries, const CallRule *rule)
{
    AUTO_FREE char *name = call_name(rule->call);
    json_t *entry = json_new_object();

    json_put(entry, "names", json_new_array());
    put_action(entry, "action", "errnoRet", rule->action);
    if (rule->condition_count > 0)
        json_put(entry, "args", describe_conditions(rule));
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *names = json_object_get(json_array_get(entries, i), "names");

        json_put(entry, "names", json_incref(names));
        if (json_equal(entry, json_array_get(entries, i))) {
            json_push(names, json_text(name));
            json_decref(entry);
            return;
        }
    }
    json_put(entry, "names", json_new_array());
    json_push(json_object_get(entry, "names"), json_text(name));
    json_push(entries, entry);
}

int seccomp_oci_profile(const SeccompPolicy *policy, const char *profile_text, json_t **ret,
                        Error *err)
{
    AUTO_RULESET Ruleset ruleset = {0};
    AUTO_RULESET Ruleset flat = {0};
    AUTO_STRLIST StrList warnings = {0};

    if (policy->profile && !profile_text)
        return error_set(err, EINVAL, "seccomp.profile %s was not read", policy->profile);
    if (ruleset_of_policy(policy, profile_text, &ruleset, &warnings, err) < 0 ||
        ruleset_flatten(&ruleset, &flat.calls, err) < 0)
        return -1;

    json_t *profile = json_new_object();
    json_t *entries = json_new_array();

    /* With no `architectures`, a runtime allows its native ABI alone. It may refuse a rule that
     * repeats the default. */
    put_action(profile, "defaultAction", "defaultErrnoRet", ruleset.otherwise);
    for (size_t i = 0; i < flat.calls.count; i++)
        if (flat.calls.items[i].action != ruleset.otherwise)
            add_entry(entries, &flat.calls.items[i]);
    json_put(profile, "syscalls", entries);
    *ret = profile;
    return 0;
}
