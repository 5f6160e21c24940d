#include "plan/seccomp.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "plan/seccomp/builtin.h"
#include "plan/seccomp/profile.h"
#include "seccomp_compiled.h"

static int force_calls(Ruleset *ruleset, const StrList *names, uint32_t action, Error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        int call = call_number(names->items[i]);

        if (call == CALL_UNKNOWN)
            return call_unknown(names->items[i], err);
        ruleset_force(ruleset, call, action);
    }
    return 0;
}

/* The filter is in place before the server is executed, or a failure to do so is reported. */
static int check_can_start(const Ruleset *ruleset, const SeccompPolicy *policy, Error *err)
{
    static const char *const needed[] = {"execve", "write", "exit_group"};

    for (size_t i = 0; i < ARRAY_LEN(needed); i++) {
        if (ruleset_may_allow(ruleset, call_number(needed[i])))
            continue;

        bool denied = strlist_has(&policy->deny, needed[i]);

        error_set(err, EINVAL, "seccomp.%s refuses %s, without which no server can start",
                  denied ? "deny" : "profile", needed[i]);
        return error_mend(err, "%s %s", denied ? "remove --seccomp-deny" : "add --seccomp-allow",
                          needed[i]);
    }
    return 0;
}

/* `only`, unless it is NULL, narrows the calls that are looked at. */
static void warn_of_groups(const Ruleset *ruleset, const CallGroup *groups, const StrList *only,
                           StrList *warnings)
{
    for (const CallGroup *group = groups; group->names; group++) {
        AUTO_STRLIST StrList names = {0};
        AUTO_STRLIST StrList allowed = {0};

        strlist_split(&names, group->names, " ");
        for (size_t i = 0; i < names.count; i++) {
            int call = call_number(names.items[i]);

            if (call >= 0 && (!only || strlist_has(only, names.items[i])) &&
                ruleset_may_allow(ruleset, call))
                strlist_add(&allowed, names.items[i]);
        }
        if (allowed.count == 0)
            continue;

        AUTO_FREE char *list = strlist_join(&allowed, ", ");

        strlist_addf(warnings, "the seccomp filter allows %s%s, so the server may %s", list,
                     only ? " with any arguments" : "", group->risk);
    }
}

static char *describe(const SeccompPolicy *policy, bool has_profile)
{
    AUTO_FREE char *allowed = strlist_join(&policy->allow, ", ");
    AUTO_FREE char *denied = strlist_join(&policy->deny, ", ");

    return xasprintf("%s%s%s%s%s%s", has_profile ? "the profile " : "the built-in allow-list",
                     has_profile && policy->profile ? policy->profile : "",
                     *allowed ? "; allowing " : "", allowed, *denied ? "; denying " : "", denied);
}

int ruleset_of_policy(const SeccompPolicy *policy, const char *profile_text, Ruleset *ruleset,
                      StrList *warnings, Error *err)
{
    if (seccomp_library_load(err) < 0)
        return -1;
    builtin_add_guards(ruleset);
    if (!profile_text)
        builtin_add_calls(ruleset);
    else if (profile_read(profile_text, ruleset, warnings, err) < 0)
        return error_wrap(err, "seccomp.profile %s", policy->profile ? policy->profile : "");
    if (force_calls(ruleset, &policy->allow, SCMP_ACT_ALLOW, err) < 0)
        return error_wrap(err, "seccomp.allow");
    if (force_calls(ruleset, &policy->deny, SCMP_ACT_ERRNO(EPERM), err) < 0)
        return error_wrap(err, "seccomp.deny");
    return check_can_start(ruleset, policy, err);
}

static void list_widened(const Ruleset *ruleset, const SeccompPolicy *policy, StrList *widened)
{
    AUTO_RULESET Ruleset builtin = {0};
    AUTO_STRLIST StrList names = {0};

    builtin_add_calls(&builtin);
    call_names(&names);
    for (size_t i = 0; i < names.count; i++) {
        int call = call_number(names.items[i]);

        if (strlist_has(&policy->allow, names.items[i]) ||
            (ruleset_may_allow(ruleset, call) && !ruleset_may_allow(&builtin, call)))
            strlist_add(widened, names.items[i]);
    }
}

static int compile_adjusted(const SeccompPolicy *policy, const char *profile_text,
                            SeccompFilter *filter, Error *err)
{
    AUTO_RULESET Ruleset ruleset = {0};

    if (ruleset_of_policy(policy, profile_text, &ruleset, &filter->warnings, err) < 0 ||
        ruleset_compile(&ruleset, &filter->allocation, &filter->size, err) < 0)
        return -1;
    filter->bpf = filter->allocation;
    list_widened(&ruleset, policy, &filter->widened);
    warn_of_groups(&ruleset, REFUSED_CALLS, NULL, &filter->warnings);
    warn_of_groups(&ruleset, GUARDED_CALLS, &policy->allow, &filter->warnings);
    if (action_allows(ruleset.otherwise))
        strlist_add(&filter->warnings, "seccomp.profile allows every call that it does not name, "
                                       "including those of future kernels");
    return 0;
}

int seccomp_filter_make(const SeccompPolicy *policy, const char *profile_text, SeccompFilter *ret,
                        Error *err)
{
    SeccompFilter filter = {.bpf = SERVER_FILTER, .size = sizeof SERVER_FILTER};
    bool adjusted = profile_text || policy->allow.count > 0 || policy->deny.count > 0;

    if (policy->profile && !profile_text)
        return error_set(err, EINVAL, "seccomp.profile %s was not read", policy->profile);
    if (adjusted && compile_adjusted(policy, profile_text, &filter, err) < 0) {
        seccomp_filter_clear(&filter);
        return -1;
    }
    filter.description = describe(policy, profile_text != NULL);
    *ret = filter;
    return 0;
}

void seccomp_filter_clear(SeccompFilter *filter)
{
    free(filter->allocation);
    free(filter->description);
    strlist_clear(&filter->warnings);
    strlist_clear(&filter->widened);
    *filter = (SeccompFilter){0};
}
