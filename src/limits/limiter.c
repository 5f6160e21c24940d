#include "limits/limiter.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "limits/cgroup/adoption.h"
#include "limits/cgroup/settings.h"
#include "limits/cgroup/strikes.h"
#include "limits/choice.h"
#include "limits/slowdown.h"
#include "limits/watchdog/watchdog.h"

enum {
    AFTER_ALARM_US = 20 * 1000,
    AFTER_ROUSING_US = 10 * 1000,
    FRESH_US = 100 * 1000
};

struct Limiter {
    LimitsPolicy policy;
    Notifier notifier;
    LimiterCallbacks callbacks;
    Offer offer;
    Survey survey;
    Cgroups *cgroups;
    StrikeAlarm *alarm;
    Watchdog *watchdog;
    Steward *steward;
    CgroupCounts counts; /* As last read. */
    struct event *alarm_event, *timer;
    Usage usage;
    Slowdown slowdown;
    uint64_t measured_us;
    Verdict verdict;
    bool is_throttling;
    bool is_over;
    bool is_engines; /* A container engine makes the cgroups, and has set every limit in them. */
};

static bool is_rate(Limit limit)
{
    return limit == LIMIT_CPUS || limit == LIMIT_IO_READ || limit == LIMIT_IO_WRITE;
}

static void warn_of_fallback(const Limiter *limiter, const Error *cause)
{
    notify_text(&limiter->notifier, NOTICE_WARNING, "limits-fallback",
                "the watchdog takes over from the kernel: %s", cause->message);
}

static int refuse(Error *err)
{
    error_add_context(err, "limits.enforcement is kernel");
    return error_mend(err, "use --enforcement best to let the watchdog take over");
}

static int make_cgroups(Limiter *limiter, const OwnCgroups *own, const char *name, Error *err)
{
    static const Means ways[] = {MEANS_CGROUP_V2, MEANS_SYSTEMD, MEANS_CGROUP_V1};
    bool wanted[CONTROLLER_COUNT] = {0};

    for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (means_is_cgroup(limiter->survey.limits[limit].means))
            wanted[controller_for(limit)] = true;
    if (means_is_cgroup(limiter->survey.limits[LIMIT_IO_WRITE].means))
        wanted[CONTROLLER_MEMORY] = true;
    for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
        if (cgroups_make(limiter->cgroups, own, ways[i], &limiter->offer, wanted, name, err) == 0)
            continue;
        if (limiter->policy.enforcement == ENFORCEMENT_KERNEL)
            return refuse(err);
        warn_of_fallback(limiter, err);
    }
    choice_make(&limiter->policy, &limiter->offer, &limiter->survey);
    return 0;
}

static int set_in_cgroup(const Limiter *limiter, Limit limit, Error *err)
{
    int folder = cgroups_folder(limiter->cgroups, controller_for(limit));

    return cgroup_set(folder, limiter->survey.limits[limit].means, &limiter->policy, limit, err);
}

/* It writes only the policy's own values. */
static int set_rate(void *context, void *data, int *fd, Error *err)
{
    const Limiter *limiter = context;
    Limit limit = *(const Limit *)data;

    (void)fd;
    if (limit == LIMIT_NICE)
        return cgroup_set_nice(cgroups_folder(limiter->cgroups, CONTROLLER_CPU),
                               limiter->survey.limits[LIMIT_CPUS].means, limiter->policy.nice, err);
    return is_rate(limit) ? set_in_cgroup(limiter, limit, err)
                          : error_set(err, EINVAL, "that is not a rate");
}

static int read_counts(void *context, void *data, int *fd, Error *err)
{
    const Limiter *limiter = context;

    (void)fd, (void)err;
    cgroup_counts_read(limiter->cgroups, &limiter->survey, data);
    return 0;
}

static const Errand SET_RATE = {set_rate, sizeof(Limit)};
static const Errand READ_COUNTS = {read_counts, sizeof(CgroupCounts)};

static int set_limit(Limiter *limiter, Limit limit, Error *err)
{
    if (is_rate(limit) || limit == LIMIT_NICE)
        return steward_ask(limiter->steward, &SET_RATE, limiter, &limit, NULL, err);
    return set_in_cgroup(limiter, limit, err);
}

/* Sets the rates, or all the other limits. Once the server runs it is too late to refuse. */
static int set_limits(Limiter *limiter, bool rates, Error *err)
{
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
        Means means = limiter->survey.limits[limit].means;

        if (is_rate(limit) != rates || !means_is_cgroup(means) ||
            set_limit(limiter, limit, err) == 0)
            continue;
        choice_fall_back(&limiter->policy, &limiter->offer, limit, &limiter->survey);
        error_add_context(err, "cannot set %s", limit_key(limit));
        if (!rates && choice_check(&limiter->policy, &limiter->survey, &(Error){0}) < 0)
            return refuse(err);
        if (limiter->survey.limits[limit].means == MEANS_WATCHDOG)
            warn_of_fallback(limiter, err);
    }
    return 0;
}

static void report_choice(const Limiter *limiter)
{
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
        const SurveyEntry *entry = &limiter->survey.limits[limit];

        /* Nobody who lifts the limit on memory needs to hear that swap goes with it. */
        if (choice_has_no_effect(&limiter->policy, &limiter->survey, limit) &&
            limit_value(&limiter->policy, limit) > 0)
            notify_text(&limiter->notifier, NOTICE_WARNING, "limit-unenforced", "%s %s", entry->key,
                        entry->note);
        else if (entry->means != MEANS_NONE)
            notify_step(&limiter->notifier, "%s is enforced by: %s", entry->key,
                        means_text(entry->means));
    }
}

int limiter_new(const LimitsPolicy *policy, const char *name, const Notifier *notifier,
                Limiter **ret, Error *err)
{
    Limiter *limiter = xcalloc(1, sizeof *limiter);
    AUTO_OWN_CGROUPS OwnCgroups own = {0};

    limiter->policy = *policy;
    limiter->notifier = *notifier;
    limiter->cgroups = cgroups_new();
    choice_look(policy, &own, &limiter->offer);
    choice_make(policy, &limiter->offer, &limiter->survey);
    cgroups_sweep(&own, name);
    if (choice_check(policy, &limiter->survey, err) < 0 ||
        make_cgroups(limiter, &own, name, err) < 0 || set_limits(limiter, false, err) < 0) {
        limiter_free(limiter);
        return -1;
    }
    report_choice(limiter);
    *ret = limiter;
    return 0;
}

int limiter_new_for_engine(const LimitsPolicy *policy, const Notifier *notifier, Limiter **ret,
                           Error *err)
{
    Survey survey;

    if (limits_survey_for_engine(policy, &survey, err) < 0)
        return -1;
    *ret = xcalloc(1, sizeof **ret);
    **ret = (Limiter){.policy = *policy,
                      .notifier = *notifier,
                      .survey = survey,
                      .cgroups = cgroups_new(),
                      .is_engines = true};
    return 0;
}

static int adopt_cgroups(Limiter *limiter, pid_t init, Error *err)
{
    const Survey hoped = limiter->survey;

    cgroups_adopt(limiter->cgroups, init, &limiter->policy, &limiter->offer, &limiter->survey);
    if (choice_check(&limiter->policy, &limiter->survey, err) < 0)
        return -1;
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (limiter->survey.limits[limit].means != MEANS_WATCHDOG ||
            hoped.limits[limit].means == MEANS_WATCHDOG)
            continue;
        error_fill(err, ENOTSUP, "the container engine has no cgroup for %s", limit_key(limit));
        warn_of_fallback(limiter, err);
    }
    report_choice(limiter);
    return 0;
}

pid_t limiter_fork(Limiter *limiter)
{
    return cgroups_fork(limiter->cgroups);
}

int limiter_enter(Limiter *limiter, Error *err)
{
    if (cgroups_enter(limiter->cgroups, err) == 0)
        return 0;
    error_add_context(err, "cannot join the server's cgroup");
    return error_mend(err, "use --enforcement watchdog, which needs no cgroup");
}

/* The kernel slows a server in silence. Its running at a cap gives that away. */
static void notice_kernel_caps(Limiter *limiter, uint64_t elapsed_us)
{
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
        Means means = limiter->survey.limits[limit].means;
        uint64_t value = limit_value(&limiter->policy, limit);

        if (is_rate(limit) && means_is_cgroup(means) &&
            limiter->usage.figures[limit].current >= value - value / 5)
            slowdown_add(&limiter->slowdown, &limiter->notifier, limit, value, means, elapsed_us);
    }
}

/* If the steward is dead, the run is ended for that. */
static void refresh_counts(Limiter *limiter)
{
    Error ignored;

    if (means_is_cgroup(limiter->survey.limits[LIMIT_MEMORY].means) ||
        means_is_cgroup(limiter->survey.limits[LIMIT_PIDS].means))
        (void)steward_ask(limiter->steward, &READ_COUNTS, limiter, &limiter->counts, NULL,
                          &ignored);
}

static void note_counts(Limiter *limiter)
{
    limiter->measured_us = clock_now_us();
    if (limiter->counts.counts_memory) {
        usage_set(&limiter->usage, LIMIT_MEMORY, limiter->counts.memory_peak);
        usage_set(&limiter->usage, LIMIT_MEMORY, limiter->counts.memory);
    }
}

static void measure_cgroup(Limiter *limiter)
{
    refresh_counts(limiter);
    note_counts(limiter);
}

static int schedule(const Limiter *limiter, uint64_t at_most_us)
{
    uint64_t rest_us = watchdog_rest_us(limiter->watchdog);

    rest_us = MIN(rest_us, at_most_us);
    return evtimer_add(limiter->timer, (&(struct timeval){(time_t)(rest_us / 1000000),
                                                          (suseconds_t)(rest_us % 1000000)}));
}

static void strike(Limiter *limiter)
{
    (void)event_del(limiter->timer);
    (void)event_del(limiter->alarm_event);
    limiter->callbacks.struck(limiter->callbacks.context, &limiter->verdict);
}

static void on_timer(evutil_socket_t unused, short what, void *context)
{
    Limiter *limiter = context;

    (void)unused;
    (void)what;
    /* A process that is killed, or is refused a task, has run. */
    if ((!watchdog_finds_still(limiter->watchdog) && limiter_verdict(limiter)) ||
        watchdog_patrol(limiter->watchdog, &limiter->verdict)) {
        strike(limiter);
        return;
    }
    if (limiter->is_throttling)
        notice_kernel_caps(limiter, clock_now_us() - limiter->measured_us);
    note_counts(limiter);
    if (schedule(limiter, UNLIMITED) < 0)
        out_of_memory();
}

static void on_alarm(evutil_socket_t unused, short what, void *context)
{
    Limiter *limiter = context;

    (void)unused;
    (void)what;
    strike_alarm_reset(limiter->alarm);
    if (limiter_verdict(limiter))
        strike(limiter);
    else if (limiter->survey.limits[LIMIT_MEMORY].means == MEANS_CGROUP_V1 &&
             schedule(limiter, AFTER_ALARM_US) < 0)
        out_of_memory();
}

int limiter_watch(Limiter *limiter, struct event_base *base, const SandboxView *view,
                  const LimiterCallbacks *callbacks, Error *err)
{
    const WatchdogSetup setup = {&limiter->policy, &limiter->survey, &limiter->notifier,
                                 &limiter->callbacks, &limiter->usage};

    limiter->callbacks = *callbacks;
    if (limiter->is_engines && adopt_cgroups(limiter, view->init_pid, err) < 0)
        return -1;
    if (strike_alarm_new(limiter->cgroups, &limiter->survey, &limiter->alarm, err) < 0 ||
        watchdog_new(&setup, view, &limiter->watchdog, err) < 0)
        return -1;
    limiter->timer = must_have(evtimer_new(base, on_timer, limiter));
    limiter->alarm_event = must_have(
        event_new(base, strike_alarm_fd(limiter->alarm), EV_READ | EV_PERSIST, on_alarm, limiter));
    if (event_add(limiter->alarm_event, NULL) < 0 || schedule(limiter, UNLIMITED) < 0)
        return error_set(err, EIO, "cannot start watching the limits");
    return 0;
}

void limiter_enlist(Limiter *limiter, Steward *steward)
{
    limiter->steward = steward;
    if (!limiter->is_engines)
        steward_enlist(steward, &SET_RATE, limiter);
    steward_enlist(steward, &READ_COUNTS, limiter);
    cgroups_enlist(limiter->cgroups, steward);
    watchdog_enlist(limiter->watchdog, steward);
}

void limiter_begin_throttling(Limiter *limiter)
{
    Means cpu_means = limiter->survey.limits[LIMIT_CPUS].means;
    Error err;

    if (limiter->is_throttling || !limiter->watchdog || limiter->verdict.key)
        return;
    limiter->is_throttling = true;
    measure_cgroup(limiter);
    if (!limiter->is_engines)
        (void)set_limits(limiter, true, &err);
    if (!limiter->is_engines && means_is_cgroup(cpu_means) &&
        set_limit(limiter, LIMIT_NICE, &err) < 0)
        notify_text(&limiter->notifier, NOTICE_WARNING, "limit-unenforced",
                    "limits.nice holds only among the server's own processes: %s", err.message);
    watchdog_begin_throttling(limiter->watchdog);
    if (schedule(limiter, UNLIMITED) < 0)
        out_of_memory();
}

void limiter_expect_work(Limiter *limiter)
{
    if (limiter->watchdog && !limiter->verdict.key && watchdog_rouse(limiter->watchdog) &&
        schedule(limiter, AFTER_ROUSING_US) < 0)
        out_of_memory();
}

void limiter_end_pauses(Limiter *limiter)
{
    if (limiter->watchdog)
        watchdog_end_pauses(limiter->watchdog);
}

static const Verdict *judge_counts(Limiter *limiter)
{
    if (limiter->verdict.key ||
        strike_find(&limiter->counts, &limiter->survey, &limiter->policy, &limiter->verdict))
        return &limiter->verdict;
    return NULL;
}

const Verdict *limiter_verdict(Limiter *limiter)
{
    if (!limiter->verdict.key)
        refresh_counts(limiter);
    return judge_counts(limiter);
}

const Verdict *limiter_conclude(Limiter *limiter)
{
    limiter->is_over = true;
    measure_cgroup(limiter);
    return judge_counts(limiter);
}

json_t *limiter_usage(Limiter *limiter)
{
    if (!limiter->is_over) {
        if (limiter->watchdog && !limiter->verdict.key &&
            clock_now_us() - limiter->measured_us > FRESH_US)
            watchdog_measure(limiter->watchdog);
        measure_cgroup(limiter);
    }
    /* The kernel stops a storm between two of our counts. */
    if (limiter->verdict.key == limit_key(LIMIT_PIDS) &&
        limiter->usage.figures[LIMIT_PIDS].peak < limiter->policy.pids)
        usage_set(&limiter->usage, LIMIT_PIDS, limiter->policy.pids);
    return usage_json(&limiter->usage, &limiter->policy, &limiter->survey);
}

void limiter_remove_cgroups(Limiter *limiter)
{
    cgroups_remove(limiter->cgroups);
}

void limiter_free(Limiter *limiter)
{
    if (!limiter)
        return;
    if (limiter->timer)
        event_free(limiter->timer);
    if (limiter->alarm_event)
        event_free(limiter->alarm_event);
    watchdog_free(limiter->watchdog);
    strike_alarm_free(limiter->alarm);
    if (!limiter->steward)
        limiter_remove_cgroups(limiter);
    cgroups_free(limiter->cgroups);
    verdict_clear(&limiter->verdict);
    free(limiter);
}
