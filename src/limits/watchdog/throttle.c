#include "limits/watchdog/throttle.h"

#include <sys/param.h>

static const double PENALTY = 4;

/* Seconds. */
static const double CREDIT = 1;
static const double MOST_DEBT = 300;
static const double SHORTEST_PAUSE = 0.02;
static const double FIRST_CEILING = 2;
static const double LAST_CEILING = 30;
static const double SETTLING = 1.5;
static const double WANTED_PAUSE = 0.2;
static const double SHORTEST_RUN = 0.002;
static const double LONGEST_RUN = 0.05;
static const double LONGEST_LOOK_AWAY = 0.25;

enum {
    DEFIANT_USER_US = 300 * 1000,
    DEFIANT_CPU_US = 15 * 1000 * 1000,
    DEFIANT_ACTS = 32
};

static size_t bucket_index(Limit limit)
{
    if (limit == LIMIT_CPUS)
        return 0;
    return limit == LIMIT_IO_READ ? 1 : 2;
}

void throttle_hold(Throttle *throttle, Limit limit, uint64_t value)
{
    throttle->buckets[bucket_index(limit)] = (Bucket){
        .limit = limit,
        .allowance = limit == LIMIT_CPUS ? (double)value * 1000 : (double)value,
        .debt = -CREDIT,
    };
    throttle->ceiling = FIRST_CEILING;
}

static void charge(Bucket *bucket, uint64_t amount, double elapsed, bool is_paused)
{
    if (bucket->allowance == 0)
        return;

    double cost = (double)amount / bucket->allowance;
    double debt = bucket->debt + cost - elapsed;
    double owed = bucket->owed + PENALTY * cost - (is_paused ? elapsed : 0);

    bucket->debt = MIN(MAX(debt, -CREDIT), MOST_DEBT);
    bucket->owed = MAX(MIN(owed, bucket->debt), 0);
    if (!is_paused && elapsed > 0)
        bucket->appetite = MAX(cost / elapsed, bucket->appetite / 2);
}

static const Bucket *most_owing(const Throttle *throttle)
{
    const Bucket *most = &throttle->buckets[0];

    for (size_t i = 1; i < RATE_COUNT; i++)
        if (throttle->buckets[i].owed > most->owed)
            most = &throttle->buckets[i];
    return most;
}

/* A system call that was under way goes on in a pause, however long it takes. So only new calls,
 * new processes and time outside the kernel are held against the tree. */
static bool is_defiant(Throttle *throttle, const Spending *spent, uint64_t threads)
{
    Spending *sum = &throttle->defiance;

    sum->cpu_us += spent->cpu_us;
    sum->user_us += spent->user_us;
    sum->io_calls += spent->io_calls;
    sum->arrivals += spent->arrivals;
    return sum->user_us > DEFIANT_USER_US || sum->cpu_us > DEFIANT_CPU_US * MAX(threads, 1) ||
           sum->io_calls + sum->arrivals > DEFIANT_ACTS + 2 * threads;
}

static ThrottleOrder judge_pause(Throttle *throttle, const Spending *spent, double elapsed,
                                 uint64_t threads)
{
    bool had_settled = throttle->paused_for >= SETTLING;

    throttle->paused_for += elapsed;
    if (had_settled && is_defiant(throttle, spent, threads))
        return THROTTLE_DEFIED;
    if (throttle->paused_for >= throttle->ceiling) {
        throttle->ceiling = MIN(4 * throttle->ceiling, LAST_CEILING);
        for (size_t i = 0; i < RATE_COUNT; i++)
            throttle->buckets[i].owed = 0;
    } else if (most_owing(throttle)->owed >= SHORTEST_RUN) {
        bool has_stirred = spent->cpu_us || spent->io_calls || spent->arrivals;

        return has_stirred ? THROTTLE_PAUSE : THROTTLE_CARRY_ON;
    }
    throttle->is_paused = false;
    return THROTTLE_RESUME;
}

ThrottleOrder throttle_account(Throttle *throttle, const Spending *spent, uint64_t elapsed_us,
                               uint64_t threads)
{
    const uint64_t amounts[RATE_COUNT] = {spent->cpu_us, spent->read, spent->written};
    double elapsed = (double)elapsed_us / 1e6;
    bool is_in_debt = false;

    for (size_t i = 0; i < RATE_COUNT; i++) {
        charge(&throttle->buckets[i], amounts[i], elapsed, throttle->is_paused);
        is_in_debt = is_in_debt || throttle->buckets[i].debt > 0;
    }
    if (!is_in_debt)
        throttle->ceiling = FIRST_CEILING;
    if (throttle->is_paused)
        return judge_pause(throttle, spent, elapsed, threads);
    if (most_owing(throttle)->owed < SHORTEST_PAUSE)
        return THROTTLE_CARRY_ON;
    throttle->is_paused = true;
    throttle->cause = most_owing(throttle)->limit;
    throttle->paused_for = 0;
    throttle->defiance = (Spending){0};
    return THROTTLE_PAUSE;
}

uint64_t throttle_patience_us(const Throttle *throttle)
{
    double appetite = 0;
    bool is_in_debt = false;

    if (throttle->is_paused) {
        double left = MIN(most_owing(throttle)->owed, throttle->ceiling - throttle->paused_for);

        return (uint64_t)(MIN(MAX(left, SHORTEST_RUN), LONGEST_LOOK_AWAY) * 1e6);
    }
    for (size_t i = 0; i < RATE_COUNT; i++) {
        appetite = MAX(appetite, throttle->buckets[i].appetite);
        is_in_debt = is_in_debt || throttle->buckets[i].debt > 0;
    }
    if (appetite < 1)
        return is_in_debt ? (uint64_t)(LONGEST_RUN * 1e6) : UNLIMITED;

    /* The hungrier the tree, the shorter its runs, so that its pauses stay short. */
    double run = WANTED_PAUSE / appetite;

    return (uint64_t)(MIN(MAX(run, SHORTEST_RUN), LONGEST_RUN) * 1e6);
}
