#include "policy/merge.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/apply.h"
#include "policy/container/settle.h"
#include "policy/expand.h"
#include "policy/load.h"
#include "policy/name.h"
#include "policy/profile.h"
#include "policy/quantity.h"

Policy *policy_new(const char *home)
{
    Policy *policy = xcalloc(1, sizeof *policy);

    policy->origins = xcalloc(option_count, sizeof(StrList));
    policy->home = xstrdup(home);
    return policy;
}

static const Setting *first_host_rule(const Level *level)
{
    for (size_t i = 0; i < level->count; i++)
        if (level->items[i].option->kind == KIND_HOSTS && level->items[i].text)
            return &level->items[i];
    return NULL;
}

static void infer_partial(Policy *policy, const Setting *cause)
{
    StrList *origins = &policy->origins[option_index(option_by_key("network.mode"))];

    policy->network.mode = NETWORK_PARTIAL;
    strlist_clear(origins);
    strlist_add(origins, cause->origin);
}

static int settle_network_mode(Policy *policy, const Level *level, Error *err)
{
    const Setting *mode = level_find(level, option_by_key("network.mode"));
    const Setting *allowed = level_find(level, option_by_key("network.allowedHosts"));
    const Setting *rule = first_host_rule(level);

    /* An empty list of allowed hosts closes a network, and only an allowed host opens one. */
    if (!mode &&
        (policy->network.mode == NETWORK_NONE ? allowed && allowed->text : rule || allowed))
        infer_partial(policy, rule ?: allowed);
    if (!mode || !rule)
        return 0;
    if (!word_is(mode->text, "full") && !word_is(mode->text, "none"))
        return 0;
    error_fill(err, EINVAL, "host rules need the network mode partial, but %s sets %s",
               mode->origin, mode->text);
    error_add_mend(err, "leave out the mode, or the rules");
    return level_blame(level, rule, err);
}

static void apply_level(Policy *policy, const Level *level, Problems *problems)
{
    Error err;

    for (const Option *option = options; option < options + option_count; option++) {
        if (option->traits & OPTION_REPLACES && level_find(level, option))
            option_reset(policy, option);
        for (size_t i = 0; i < level->count; i++)
            if (level->items[i].option == option &&
                setting_apply(policy, level, &level->items[i], &err) < 0)
                problems_add(problems, &err);
    }
    if (settle_network_mode(policy, level, &err) < 0)
        problems_add(problems, &err);
}

static void apply_built_in(Policy *policy, Problems *problems)
{
    AUTO_LEVEL Level level = {.source = SOURCE_BUILT_IN};

    for (const Option *option = options; option < options + option_count; option++)
        if (option->initial)
            level_add(&level, option, option->initial, ORIGIN_DEFAULT);
    apply_level(policy, &level, problems);
}

/* Applies the profile that the highest level names, after those that it extends. */
static void apply_profile(Policy *policy, const Level *const *levels, size_t count,
                          Problems *problems)
{
    bool is_portable = levels[0]->keeps_references;
    size_t holder = level_with(levels, count, "profile");
    const Setting *named =
        holder < count ? level_find(levels[holder], option_by_key("profile")) : NULL;
    Profile *profile = NULL;
    Error err;

    if (!named || word_is(named->text, PROFILE_DEFAULT))
        return;
    if ((is_portable ? profile_load_portable : profile_load)(named->text, policy->config_folder,
                                                             policy->home, &profile, &err) < 0) {
        level_blame(levels[holder], named, &err);
        problems_add(problems, &err);
        return;
    }
    for (const Profile *applied = NULL; applied != profile;) {
        const Profile *next = profile;

        while (next->parent != applied)
            next = next->parent;
        apply_level(policy, &next->level, problems);
        applied = next;
    }
    profile_free(profile);
}

static void require_own_network(const Policy *policy, const char *key, Problems *problems)
{
    Error err;

    error_fill(&err, EINVAL, "%s: %s needs the network mode none or partial, and it is full (%s)",
               policy_origin(policy, key), key, policy_origin(policy, "network.mode"));
    error_add_mend(&err, "add --net none or --allow-host HOST; with the host's own network, "
                         "leave it out");
    problems_add(problems, &err);
}

static void warn_unfiltered(Policy *policy, const char *key)
{
    const char *origin = policy_origin(policy, key);

    if (!text_equal(origin, ORIGIN_DEFAULT))
        strlist_addf(&policy->warnings, "%s (%s) has no effect: the network mode is full (%s)", key,
                     origin, policy_origin(policy, "network.mode"));
}

/* A list whose items are all commented out is easily taken for no list. */
static void warn_of_empty_list(Policy *policy, const Level *const *levels, size_t count,
                               const char *key, const char *outcome)
{
    size_t holder = level_with(levels, count, key);

    if (holder < count)
        strlist_addf(&policy->warnings, "%s (%s) is empty, so %s", key,
                     level_find(levels[holder], option_by_key(key))->origin, outcome);
}

static void warn_of_empty_lists(Policy *policy, const Level *const *levels, size_t count)
{
    if (!policy->tools.allow.count && !strlist_has(&policy->tools.deny, "*"))
        warn_of_empty_list(policy, levels, count, "tools.allow",
                           "no tool is allowed; remove the key, or say so with tools.deny: ['*']");
    if (policy->network.mode == NETWORK_PARTIAL && !policy->network.allowed_hosts.count &&
        !policy->network.denied_hosts.count)
        warn_of_empty_list(policy, levels, count, "network.allowedHosts",
                           "no host is allowed; remove the key, or say so with network.mode: none");
}

static void check_network(Policy *policy, Problems *problems)
{
    const NetworkPolicy *network = &policy->network;

    if (network->mode == NETWORK_PARTIAL && network->denied_hosts.count &&
        !network->allowed_hosts.count)
        strlist_add(&policy->warnings, "no host is allowed; to allow all but the denied ones, add "
                                       "--allow-host '*'");
    if (network->mode != NETWORK_FULL)
        return;
    if (policy->bind_low_ports && policy->isolation.type != ISOLATION_CONTAINER)
        require_own_network(policy, "capabilities", problems);
    if (network->publish.count && policy->isolation.type != ISOLATION_CONTAINER)
        require_own_network(policy, "network.publish", problems);
    warn_unfiltered(policy, "network.allowedHosts");
    warn_unfiltered(policy, "network.deniedHosts");
    warn_unfiltered(policy, "network.allowedPorts");
    if (network->deny_local)
        warn_unfiltered(policy, "network.denyLocal");
}

static int check_reservation(const Policy *policy, Error *err)
{
    const LimitsPolicy *limits = &policy->limits;
    const char *origin = policy_origin(policy, "limits.memoryReservation");

    if (limits->memory_reservation == UNLIMITED) {
        error_fill(err, EINVAL, "%s: limits.memoryReservation cannot be unlimited", origin);
        return error_mend(err, "write a size, or none");
    }
    if (limits->memory_reservation <= limits->memory)
        return 0;
    error_fill(err, EINVAL, "%s: limits.memoryReservation, %s, is above limits.memory, %s (%s)",
               origin, size_text(limits->memory_reservation).text, size_text(limits->memory).text,
               policy_origin(policy, "limits.memory"));
    return error_mend(err, "reserve less, or raise the limit with --memory");
}

/* A first start of npx writes tens of megabytes, which at the default rates outlasts the usual
 * timeout. Ended midway, it would begin again each time. */
static void allow_for_download(Policy *policy, Problems *problems)
{
    AUTO_LEVEL Level level = {.source = SOURCE_BUILT_IN};

    if (!policy->command || !command_fetches_package(policy->command, &policy->args) ||
        !text_equal(policy_origin(policy, "timeouts.startup"), ORIGIN_DEFAULT))
        return;
    level_add(&level, option_by_key("timeouts.startup"), "2m", "default for downloads");
    apply_level(policy, &level, problems);
}

void policy_merge(Policy *policy, const Level *const *levels, size_t count, Problems *problems)
{
    Error err;

    apply_built_in(policy, problems);
    apply_profile(policy, levels, count, problems);
    for (size_t i = 0; i < count; i++)
        apply_level(policy, levels[i], problems);
    isolation_settle(policy, levels, count, problems);
    allow_for_download(policy, problems);
    container_settle(policy, problems);
    policy->tools.allows_only_some =
        !text_equal(policy_origin(policy, "tools.allow"), ORIGIN_DEFAULT);
    warn_of_empty_lists(policy, levels, count);
    check_network(policy, problems);
    if (check_reservation(policy, &err) < 0)
        problems_add(problems, &err);
}

void level_validate(const Level *level, const char *home, Problems *problems)
{
    Policy *scratch = policy_new(home);
    Error err;

    for (size_t i = 0; i < level->count; i++)
        if (setting_apply(scratch, level, &level->items[i], &err) < 0 && err.code != EXPAND_UNSET)
            problems_add(problems, &err);
    if (settle_network_mode(scratch, level, &err) < 0)
        problems_add(problems, &err);
    policy_free(scratch);
}
