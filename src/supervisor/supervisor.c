#include "supervisor/supervisor.h"

#include <signal.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exit_code.h"
#include "supervisor/run.h"

static void run_clear(Run *run)
{
    for (size_t i = 0; i < ARRAY_LEN(run->events); i++)
        if (run->events[i])
            event_free(run->events[i]);
    mounter_end(&run->mounter);
    sandbox_end(&run->sandbox);
    keeper_end(&run->keeper);
    sandbox_await_removal(&run->sandbox);
    network_free(run->network);
    reporter_flush(run->reporter); /* The log may need the steward. */
    errands_tidy_up(run);
    login_free(run->login);
    limiter_free(run->limiter);
    store_close(&run->store);
    relay_free(run->relay);
    tool_guard_free(run->tool_guard);
    tool_rules_free(run->tool_rules);
    reporter_free(run->reporter);
    plan_free(run->plan);
    steward_free(run->steward);
    runs_hang_up(run->entry); /* `stop` returns at this, so no helper may be left. */
    if (run->loop)
        event_base_free(run->loop);
    close_fd(&run->signal_fd);
    close_fd(&run->client_fd);
    strlist_clear(&run->appeared);
    free(run->ending.message);
    json_decref(run->ending.data);
}

static void say_through_relay(void *context, const char *text, size_t length)
{
    AUTO_FREE char *lines = xstrndup(text, length);

    relay_say(context, lines);
}

static void say_nothing(void *context, const char *text, size_t length)
{
    (void)context;
    (void)text;
    (void)length;
}

/* A limit can be so tight that it ends the sandbox before there is a server. */
static void blame_limit(Run *run, Error *err)
{
    const Verdict *verdict = run->limiter ? limiter_verdict(run->limiter) : NULL;

    if (!verdict)
        return;
    error_fill(err, ENOMEM, "the sandbox was ended as it started: %s", verdict->message);
    error_add_mend(err, "%s", verdict->mend);
    run->status = EXIT_SIGNAL_BASE + SIGKILL;
    run->backend_failed = false;
}

/* Returns the exit status, or -1 where the start may be tried again: files changed under it, or
 * `fallback` has moved on to the next back end. */
static int attempt(const Policy *policy, const Observer *observer, Fallback *fallback, pid_t client)
{
    __attribute__((cleanup(run_clear))) Run run = {
        .policy = policy,
        .fallback = fallback,
        .observer = observer,
        .client = client,
        .reporter = reporter_new(policy->name, policy->verbose),
        .store = SERVER_STORE_NONE,
        .sandbox = SANDBOX_NONE,
        .keeper = HELPER_NONE,
        .mounter = HELPER_NONE,
        .signal_fd = -1,
        .client_fd = -1,
        .started_at = time(NULL),
        .started_ms = clock_now_ms(),
        .status = EXIT_REFUSED,
    };
    Error err = {0};

    run.notifier = reporter_notifier(run.reporter);
    if (run_start(&run, &err) < 0) {
        blame_limit(&run, &err);
        if (run.may_have_run) {
            ending_abandon(&run);
        } else if (fallback_starts_over(fallback, &err)) {
            notify_step(run.notifier, "starting over: %s", err.message);
            return -1;
        }
        if (run.backend_failed && err.code != ESTALE && fallback_next(fallback, &err) == 0)
            return -1;
        if (!run.backend_failed)
            journal_remarks(&run);
        reporter_error(run.reporter, "refused", &err);
        return run.status;
    }
    if (observer)
        observer->started(observer->context);
    /* From here on, a client that does not read standard error must not be able to stall us. */
    reporter_set_sink(run.reporter, say_through_relay, run.relay);

    int result = event_base_dispatch(run.loop);

    reporter_set_sink(run.reporter, result < 0 ? NULL : say_nothing, NULL);
    if (result < 0) {
        error_errno(&err, "the event loop failed, so the server was ended");
        reporter_error(run.reporter, "failed", &err);
        return EXIT_REFUSED;
    }
    return run.status == 0 && relay_has_lost_output(run.relay) ? EXIT_REFUSED : run.status;
}

void supervise_log_refusal(const char *store_path, const char *name, const Error *refusal)
{
    __attribute__((cleanup(store_close))) ServerStore store = SERVER_STORE_NONE;
    Log *log = NULL;
    Error ignored;

    if (store_open(store_path, name, &store, &ignored) < 0 ||
        log_open(store.fd, name, &log, &ignored) < 0)
        return;

    Reporter *reporter = reporter_new(name, false);

    reporter_set_sink(reporter, say_nothing, NULL);
    reporter_attach_log(reporter, log);
    reporter_error(reporter, "refused", refusal);
    reporter_free(reporter);
}

int supervise(const Policy *policy)
{
    return supervise_observed(policy, NULL);
}

int supervise_observed(const Policy *policy, const Observer *observer)
{
    Fallback fallback = {.order = isolation_order(&policy->isolation)};
    const pid_t client = getppid();
    int status = -1;

    while (status < 0)
        status = attempt(policy, observer, &fallback, client);
    return status;
}
