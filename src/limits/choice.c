#include "limits/choice.h"

#include "base/cleanup.h"
#include "base/strlist.h"

static const char no_swap[] = "this host has no swap";

void choice_look(const LimitsPolicy *policy, OwnCgroups *ret_own, Offer *ret_offer)
{
    *ret_own = (OwnCgroups){0};
    if (policy->enforcement != ENFORCEMENT_WATCHDOG)
        own_cgroups_find(ret_own);
    offer_find(ret_own, ret_offer);
}

static SurveyEntry by(Limit limit, Means means, const char *note)
{
    return (SurveyEntry){limit_key(limit), means, note};
}

static SurveyEntry without_kernel(const LimitsPolicy *policy, Limit limit)
{
    switch (limit) {
    case LIMIT_MEMORY:
        return by(limit, MEANS_WATCHDOG, "measured, so it can be passed for a moment");
    case LIMIT_PIDS:
        return by(limit, MEANS_WATCHDOG, "counted, so it can be passed for a moment");
    case LIMIT_MEMORY_RESERVATION:
        return by(limit, MEANS_NONE, "has no effect: only a memory cgroup can reserve memory");
    case LIMIT_SWAP:
        if (policy->memory == UNLIMITED)
            return by(limit, MEANS_NONE, "has no effect here while memory is unlimited");
        return by(limit, MEANS_WATCHDOG,
                  "the host may still swap; memory and swap together are held to the limits' sum");
    default:
        return by(limit, MEANS_WATCHDOG, "held on average, by pausing the server");
    }
}

static SurveyEntry choose_swap(const LimitsPolicy *policy, const Offer *offer, Means means)
{
    /* cgroup v1 limits only the sum of memory and swap. */
    if (means == MEANS_NONE || !offer->counts_swap ||
        (means == MEANS_CGROUP_V1 && policy->memory == UNLIMITED))
        return offer->host_has_swap ? without_kernel(policy, LIMIT_SWAP)
                                    : by(LIMIT_SWAP, MEANS_NONE, no_swap);
    if (means == MEANS_CGROUP_V1 && policy->swap > 0)
        return by(LIMIT_SWAP, means, "memory and swap together are held to the limits' sum");
    return by(LIMIT_SWAP, means, NULL);
}

static SurveyEntry choose(const LimitsPolicy *policy, const Offer *offer, Limit limit)
{
    if (limit == LIMIT_NICE)
        return by(limit, MEANS_RLIMIT, NULL);
    if (limit_value(policy, limit) == UNLIMITED)
        return by(limit, MEANS_NONE, NULL);
    if (limit == LIMIT_OPEN_FILES)
        return by(limit, MEANS_RLIMIT, NULL);

    Means means = offer->controllers[controller_for(limit)];

    if (limit == LIMIT_SWAP)
        return choose_swap(policy, offer, means);
    if (means == MEANS_NONE)
        return without_kernel(policy, limit);
    /* A buffered write is traced to its cgroup only by the memory and io controllers of v2. */
    if (limit == LIMIT_IO_WRITE &&
        (means == MEANS_CGROUP_V1 || offer->controllers[CONTROLLER_MEMORY] != means))
        return without_kernel(policy, limit);
    if (limit == LIMIT_MEMORY_RESERVATION)
        return by(limit, means,
                  means == MEANS_CGROUP_V1
                      ? "a soft limit: memory above it is the first to be reclaimed"
                      : "protects only as much as the outer cgroups' memory.low allows");
    return by(limit, means, NULL);
}

void choice_make(const LimitsPolicy *policy, const Offer *offer, Survey *ret)
{
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
        ret->limits[limit] = choose(policy, offer, limit);
}

void choice_fall_back(const LimitsPolicy *policy, const Offer *offer, Limit limit, Survey *survey)
{
    Offer lesser = *offer;

    if (limit == LIMIT_SWAP)
        lesser.counts_swap = false;
    else
        lesser.controllers[controller_for(limit)] = MEANS_NONE;
    survey->limits[limit] = choose(policy, &lesser, limit);
}

bool choice_has_no_effect(const LimitsPolicy *policy, const Survey *survey, Limit limit)
{
    const SurveyEntry *entry = &survey->limits[limit];

    return entry->means == MEANS_NONE && limit_value(policy, limit) != UNLIMITED &&
           entry->note != no_swap;
}

int choice_check(const LimitsPolicy *policy, const Survey *survey, Error *err)
{
    AUTO_STRLIST StrList keys = {0};
    AUTO_STRLIST StrList flags = {0};

    if (policy->enforcement != ENFORCEMENT_KERNEL)
        return 0;
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (survey->limits[limit].means != MEANS_WATCHDOG &&
            !choice_has_no_effect(policy, survey, limit))
            continue;
        strlist_add(&keys, limit_key(limit));
        strlist_addf(&flags, "%s %s", limit_flag(limit),
                     limit == LIMIT_MEMORY_RESERVATION ? "none" : "unlimited");
    }
    if (keys.count == 0)
        return 0;

    AUTO_FREE char *key_list = strlist_join(&keys, ", ");
    AUTO_FREE char *flag_list = strlist_join(&flags, " ");

    error_fill(err, ENOTSUP,
               "limits.enforcement is kernel, but no cgroup that this user can have enforces %s",
               key_list);
    return error_mend(err, "use --enforcement best, which adds the watchdog, or lift %s with %s",
                      keys.count == 1 ? "that limit" : "those limits", flag_list);
}

int limits_survey(const LimitsPolicy *policy, Survey *ret, Error *err)
{
    AUTO_OWN_CGROUPS OwnCgroups own = {0};
    Offer offer;

    choice_look(policy, &own, &offer);
    choice_make(policy, &offer, ret);
    return choice_check(policy, ret, err);
}
