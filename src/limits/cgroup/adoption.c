#include "limits/cgroup/adoption.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "limits/choice.h"
#include "limits/kernel_file.h"

/* An engine caps a disk only by its device's name, and from the start, when the image is read. So
 * the rates are always the watchdog's. */
static void offer_engine(const LimitsPolicy *policy, const OwnCgroups *found, Offer *offer)
{
    offer_find(&(OwnCgroups){0}, offer);
    offer->counts_swap = true;
    for (Controller each = 0; each < CONTROLLER_COUNT; each++) {
        if (each == CONTROLLER_IO || policy->enforcement == ENFORCEMENT_WATCHDOG)
            offer->controllers[each] = MEANS_NONE;
        else
            offer->controllers[each] = found->v1[each] ? MEANS_CGROUP_V1 : MEANS_CGROUP_V2;
    }
}

int limits_survey_for_engine(const LimitsPolicy *policy, Survey *ret, Error *err)
{
    AUTO_OWN_CGROUPS OwnCgroups own = {0};
    Offer offer;

    own_cgroups_find(&own);
    offer_engine(policy, &own, &offer);
    choice_make(policy, &offer, ret);
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (means_is_cgroup(ret->limits[limit].means))
            ret->limits[limit].note = "set by the engine; the watchdog takes over if that cannot";
    return choice_check(policy, ret, err);
}

/* UNLIMITED for "max", for -1 and where there is no such file. */
static uint64_t setting(int folder, const char *name, const char **ret_rest, KernelFile *file)
{
    char *rest = NULL;

    if (!kernel_file_read(folder, name, file) || !strspn(file->text, "0123456789"))
        return UNLIMITED;

    uint64_t value = strtoull(file->text, &rest, 10);

    if (ret_rest)
        *ret_rest = rest;
    return value;
}

static bool holds_cpus(int folder, bool v1, uint64_t millicpus)
{
    const char *rest = "";
    KernelFile file;
    uint64_t quota = setting(folder, v1 ? "cpu.cfs_quota_us" : "cpu.max", &rest, &file);
    uint64_t period = v1 ? kernel_number(folder, "cpu.cfs_period_us", 0) : strtoull(rest, NULL, 10);

    return quota != UNLIMITED && period && quota * 1000 / period <= millicpus;
}

static bool holds(int folder, bool v1, const LimitsPolicy *policy, Limit limit)
{
    uint64_t value = limit_value(policy, limit);
    KernelFile file;

    switch (limit) {
    case LIMIT_CPUS:
        return holds_cpus(folder, v1, value);
    case LIMIT_MEMORY:
        return setting(folder, v1 ? "memory.limit_in_bytes" : "memory.max", NULL, &file) <= value;
    case LIMIT_SWAP:
        return v1 ? setting(folder, "memory.memsw.limit_in_bytes", NULL, &file) <=
                        amount_add(policy->memory, value)
                  : setting(folder, "memory.swap.max", NULL, &file) <= value;
    case LIMIT_MEMORY_RESERVATION:
        value = setting(folder, v1 ? "memory.soft_limit_in_bytes" : "memory.low", NULL, &file);
        return value > 0 && value <= policy->memory_reservation;
    default:
        return setting(folder, "pids.max", NULL, &file) <= value + 1; /* With init. */
    }
}

/* Under systemd, crun puts the processes one step below the scope, and may set limits on either. */
static int open_folder(const char *path, bool v1, const LimitsPolicy *policy, Controller controller)
{
    static const Limit first[] = {[CONTROLLER_CPU] = LIMIT_CPUS,
                                  [CONTROLLER_MEMORY] = LIMIT_MEMORY,
                                  [CONTROLLER_PIDS] = LIMIT_PIDS};
    AUTO_CLOSE int leaf = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (leaf < 0 || !text_equal(path_name(path), "container") ||
        holds(leaf, v1, policy, first[controller]))
        return take_fd(&leaf);
    return openat(leaf, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void cgroups_adopt(Cgroups *cgroups, pid_t init, const LimitsPolicy *policy, Offer *ret_offer,
                   Survey *ret_survey)
{
    AUTO_OWN_CGROUPS OwnCgroups found = {0};

    cgroups_find_of(init, &found);
    offer_engine(policy, &found, ret_offer);
    for (Controller each = 0; each < CONTROLLER_COUNT; each++) {
        const char *path = found.v1[each] ?: found.v2;
        bool is_usable = ret_offer->controllers[each] != MEANS_NONE && path;
        int folder = is_usable ? open_folder(path, found.v1[each], policy, each) : -1;

        if (folder >= 0)
            cgroups_borrow(cgroups, each, folder);
        else
            ret_offer->controllers[each] = MEANS_NONE;
    }
    choice_make(policy, ret_offer, ret_survey);
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
        Means means = ret_survey->limits[limit].means;

        if (means_is_cgroup(means) && !holds(cgroups_folder(cgroups, controller_for(limit)),
                                             means == MEANS_CGROUP_V1, policy, limit))
            choice_fall_back(policy, ret_offer, limit, ret_survey);
    }
}
