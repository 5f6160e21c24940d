#include "limits/watchdog/watchdog.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "limits/slowdown.h"
#include "limits/watchdog/lookout.h"
#include "limits/watchdog/pace.h"
#include "limits/watchdog/throttle.h"

enum {
    IDLE_GUARDING_US = 250 * 1000,
    IDLE_MEASURING_US = 1000 * 1000,
    LONGEST_BLINDNESS_US = 3 * 1000 * 1000
};

static const Limit rates[RATE_COUNT] = {LIMIT_CPUS, LIMIT_IO_READ, LIMIT_IO_WRITE};

struct Watchdog {
    WatchdogSetup setup;
    Lookout *lookout;
    uint64_t census_us; /* These three are from the last look that found the sandbox. */
    uint64_t threads;
    MemoryUse memory;
    Throttle throttle;
    bool is_throttling, pauses_have_ended;
    int blindness;     /* Why the last census failed, as an errno value. */
    Spending unbilled; /* Measured, and not yet shown to the throttle. */
    uint64_t billed_us;
    Slowdown slowdown;
    Pace pace;
    PaceNeeds needs;
};

static bool guards(const Watchdog *dog, Limit limit)
{
    return dog->setup.survey->limits[limit].means == MEANS_WATCHDOG;
}

static bool guards_memory(const Watchdog *dog)
{
    return guards(dog, LIMIT_MEMORY) || guards(dog, LIMIT_SWAP);
}

static int check_sight(const Watchdog *dog, const SandboxView *view, Error *err)
{
    if (faccessat(view->proc_fd, proc_path(census_init(view), "stat").text, R_OK, AT_EACCESS) < 0)
        return error_errno(err, "the watchdog cannot read the sandbox's /proc");
    if (!(guards(dog, LIMIT_IO_READ) || guards(dog, LIMIT_IO_WRITE)) ||
        access("/proc/self/io", F_OK) == 0)
        return 0;
    error_fill(err, ENOTSUP, "this kernel does not count a process's disk traffic");
    return error_mend(err, "add --io-read unlimited --io-write unlimited");
}

int watchdog_new(const WatchdogSetup *setup, const SandboxView *view, Watchdog **ret, Error *err)
{
    Watchdog *dog = xcalloc(1, sizeof *dog);

    dog->setup = *setup;
    dog->census_us = dog->billed_us = clock_now_us();
    dog->pace.seed = (unsigned)dog->census_us;
    dog->needs.deadline_us = UNLIMITED;
    if (lookout_new(view, &dog->lookout, err) < 0 || check_sight(dog, view, err) < 0) {
        watchdog_free(dog);
        return -1;
    }
    *ret = dog;
    return 0;
}

void watchdog_enlist(Watchdog *dog, Steward *steward)
{
    lookout_enlist(dog->lookout, steward);
}

static void note_memory(Watchdog *dog, const LookOrder *order, MemoryUse use, uint64_t elapsed_us)
{
    uint64_t limit = order->memory_limit;
    uint64_t before = dog->memory.resident;
    uint64_t resident = use.resident;

    usage_set(dog->setup.usage, LIMIT_SWAP, use.swapped);
    if (!order->gauges_memory)
        return;
    dog->memory = use;
    usage_set(dog->setup.usage, LIMIT_MEMORY, resident);
    if (limit != UNLIMITED && resident > before) {
        double looks_left = (double)amount_less(limit, resident) / (double)(resident - before);

        dog->needs.deadline_us = (uint64_t)(MIN(looks_left, 1000) * (double)elapsed_us / 2);
    }
}

static void add_spending(Spending *sum, const Spending *more)
{
    sum->cpu_us += more->cpu_us;
    sum->read += more->read;
    sum->written += more->written;
    sum->user_us += more->user_us;
    sum->io_calls += more->io_calls;
    sum->arrivals += more->arrivals;
}

void watchdog_measure(Watchdog *dog)
{
    const LookOrder order = {
        .was_paused = dog->throttle.is_paused,
        .gauges_memory =
            guards_memory(dog) || !means_is_cgroup(dog->setup.survey->limits[LIMIT_MEMORY].means),
        .memory_limit = guards_memory(dog) ? dog->setup.policy->memory : UNLIMITED,
    };
    Findings found = {0};

    dog->needs.deadline_us = UNLIMITED;
    dog->blindness = lookout_look(dog->lookout, &order, &found);
    if (dog->blindness || found.has_ended)
        return; /* Its last figures stand. */

    uint64_t elapsed_us = found.at_us - dog->census_us;

    dog->needs.is_busy = found.is_busy;
    dog->census_us = found.at_us;
    dog->threads = found.threads;
    add_spending(&dog->unbilled, &found.spent);
    usage_add_spending(dog->setup.usage, &found.spent, elapsed_us);
    usage_set(dog->setup.usage, LIMIT_PIDS, found.threads);
    note_memory(dog, &order, found.memory, elapsed_us);
    dog->needs.cost_us = found.cost_us;
}

static bool convict(const Watchdog *dog, Limit limit, uint64_t reached, Verdict *ret)
{
    verdict_make(ret, limit, limit_value(dog->setup.policy, limit), reached, MEANS_WATCHDOG);
    return true;
}

static bool find_excess(const Watchdog *dog, Verdict *ret)
{
    const LimitsPolicy *policy = dog->setup.policy;
    MemoryUse use = dog->memory;
    uint64_t threads = dog->threads;

    if (guards(dog, LIMIT_PIDS) && threads > policy->pids)
        return convict(dog, LIMIT_PIDS, threads, ret);
    if (guards(dog, LIMIT_MEMORY) && use.resident > policy->memory)
        return convict(dog, LIMIT_MEMORY, use.resident, ret);
    if (!guards_memory(dog) ||
        use.resident + use.swapped <= amount_add(policy->memory, policy->swap))
        return false;
    if (policy->swap > 0)
        return convict(dog, LIMIT_SWAP, use.swapped, ret);
    return convict(dog, LIMIT_MEMORY, use.resident + use.swapped, ret);
}

static void signal_tree(const Watchdog *dog, int signal)
{
    dog->setup.callbacks->signal_tree(dog->setup.callbacks->context, signal);
}

static bool hold_rates(Watchdog *dog, Verdict *ret)
{
    Throttle *throttle = &dog->throttle;
    uint64_t elapsed_us = dog->census_us - dog->billed_us;

    if (throttle->is_paused)
        slowdown_add(&dog->slowdown, dog->setup.notifier, throttle->cause,
                     limit_value(dog->setup.policy, throttle->cause), MEANS_WATCHDOG, elapsed_us);

    ThrottleOrder order = throttle_account(throttle, &dog->unbilled, elapsed_us, dog->threads);

    dog->unbilled = (Spending){0};
    dog->billed_us = dog->census_us;
    if (order == THROTTLE_DEFIED)
        return convict(dog, throttle->cause, dog->setup.usage->figures[throttle->cause].current,
                       ret);
    if (order != THROTTLE_CARRY_ON)
        signal_tree(dog, order == THROTTLE_PAUSE ? SIGSTOP : SIGCONT);
    return false;
}

/* A server that cannot be measured is not left to run without its limits. */
static bool give_up_if_blind(const Watchdog *dog, Verdict *ret)
{
    if (clock_now_us() - dog->census_us < LONGEST_BLINDNESS_US)
        return false;
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (guards(dog, limit)) {
            verdict_make_unmeasured(ret, limit, limit_value(dog->setup.policy, limit),
                                    dog->blindness);
            return true;
        }
    }
    return false;
}

bool watchdog_finds_still(const Watchdog *dog)
{
    return lookout_finds_still(dog->lookout);
}

bool watchdog_patrol(Watchdog *dog, Verdict *ret)
{
    watchdog_measure(dog);
    if (dog->blindness)
        return give_up_if_blind(dog, ret);
    return find_excess(dog, ret) || (dog->is_throttling && hold_rates(dog, ret));
}

static bool is_on_guard(const Watchdog *dog)
{
    return guards_memory(dog) || guards(dog, LIMIT_PIDS) || dog->is_throttling;
}

bool watchdog_rouse(Watchdog *dog)
{
    if (!is_on_guard(dog) || dog->throttle.is_paused || pace_is_brisk(&dog->pace))
        return false;
    dog->needs.is_busy = true;
    return true;
}

uint64_t watchdog_rest_us(Watchdog *dog)
{
    PaceNeeds needs = dog->needs;

    needs.longest_us = IDLE_GUARDING_US;
    if (!is_on_guard(dog))
        needs = (PaceNeeds){.longest_us = IDLE_MEASURING_US, .deadline_us = UNLIMITED};
    if (dog->is_throttling)
        needs.deadline_us = MIN(needs.deadline_us, throttle_patience_us(&dog->throttle));
    return pace_next_us(&dog->pace, &needs);
}

void watchdog_begin_throttling(Watchdog *dog)
{
    for (size_t i = 0; i < RATE_COUNT && !dog->pauses_have_ended; i++) {
        if (guards(dog, rates[i])) {
            throttle_hold(&dog->throttle, rates[i], limit_value(dog->setup.policy, rates[i]));
            dog->is_throttling = true;
        }
    }
    if (!dog->is_throttling)
        return;
    watchdog_measure(dog); /* What the start cost is not held against the server. */
    dog->unbilled = (Spending){0};
    dog->billed_us = dog->census_us;
    dog->needs.is_busy = true;
}

void watchdog_end_pauses(Watchdog *dog)
{
    if (dog->throttle.is_paused)
        signal_tree(dog, SIGCONT);
    dog->throttle.is_paused = dog->is_throttling = false;
    dog->pauses_have_ended = true;
}

void watchdog_free(Watchdog *dog)
{
    if (!dog)
        return;
    lookout_free(dog->lookout);
    free(dog);
}
