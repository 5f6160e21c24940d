/* What happens while a server runs, and which of it ends the server. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exit_code.h"
#include "base/process.h"
#include "mcp/expiry.h"
#include "supervisor/run.h"

enum {
    THROTTLE_AFTER_MS = 3000,
    UNGUARDED_PERIOD_MS = 2000,
    FLUSH_PERIOD_MS = 60000,
    REGISTER_AFTER_MS = 2,
    /* The SDKs wait 2 s after closing our input, and then signal us. We are done before that. */
    LINGER_MS = 900,
    LINGER_BUSY_MS = 1200,
    GRACE_MS = 600, /* From SIGTERM to SIGKILL. */
    STOP_GRACE_MS = 2000,
};

static void on_linger_over(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;
    size_t waiting = relay_waiting(run->relay);
    const Notice cut_short = {
        NOTICE_WARNING, "stop",
        "the server was ended with requests waiting, since the client closed its input",
        "keep the input open until the replies have come", NULL};

    (void)fd;
    (void)what;
    if (waiting < run->last_waiting) { /* It is still working through them. */
        run->last_waiting = waiting;
        run_arm(run, EVENT_TERM, LINGER_MS);
        return;
    }
    if (waiting && run->input_ended)
        ending_set_failure(run, &cut_short, "input-closed", RPC_STOPPED, 0);
    ending_set_reason(run, "input-closed");
    ending_terminate(run, GRACE_MS);
}

static void let_linger(void *context)
{
    Run *run = context;

    run->last_waiting = 0;
    run_arm(run, EVENT_TERM, LINGER_MS);
}

static void on_input_ended(void *context, bool is_mcp, size_t waiting)
{
    Run *run = context;

    notify_step(run->notifier, "the client closed its input, with %zu requests waiting", waiting);
    run->input_ended = true;
    /* A client that has had a reply is shutting down. One that has not is a pipeline, which wrote
     * all its requests at once and waits for the answers. */
    if (is_mcp && (!waiting || run->has_replied)) {
        run->last_waiting = waiting;
        run_arm(run, EVENT_TERM, waiting ? LINGER_BUSY_MS : LINGER_MS);
    }
}

static void on_output_gone(void *context, bool is_mcp)
{
    Run *run = context;

    notify_step(run->notifier, "the client stopped reading");
    if (is_mcp)
        let_linger(run);
}

static void on_client_gone(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;
    const struct timeval patience = timeval_from_ms(STOP_GRACE_MS);

    (void)fd;
    (void)what;
    ending_set_reason(run, "client-gone");
    ending_terminate(run, GRACE_MS);
    /* Its pipes may live on in a process that never reads them. */
    (void)event_base_loopexit(run->loop, &patience);
}

static void on_client_wrote(void *context)
{
    const Run *run = context;

    if (!run->is_over)
        limiter_expect_work(run->limiter);
}

static void on_first_reply(void *context)
{
    Run *run = context;

    run->has_replied = true;
    limiter_begin_throttling(run->limiter);
    process_release_code();
}

static void on_throttle(evutil_socket_t fd, short what, void *context)
{
    const Run *run = context;

    (void)fd;
    (void)what;
    limiter_begin_throttling(run->limiter);
}

static void on_startup_timeout(void *context, const Notice *notice, const RpcError *failure)
{
    ending_set_failure(context, notice, "timeout", failure->code, EXIT_TIMEOUT);
    ending_terminate(context, GRACE_MS);
}

static void on_lifetime_over(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;
    __attribute__((cleanup(expiry_clear))) Expiry expiry = {0};

    (void)fd;
    (void)what;
    expiry_of_lifetime(&expiry, run->policy->timeouts.lifetime_ms,
                       clock_now_ms() - run->started_ms);
    ending_set_failure(run, &expiry.notice, "timeout", expiry.error.code, EXIT_TIMEOUT);
    ending_terminate(run, GRACE_MS);
}

static void on_keeper(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;
    const Mount *guard = NULL;
    bool was_absent = false;
    Error err;

    (void)fd;
    (void)what;
    if (keeper_read(&run->keeper, run->plan, &guard, &was_absent, &err) == 0) {
        if (was_absent && guard->role == ROLE_PROTECTED)
            unguarded_report(run, guard->source);
        notify_text(run->notifier, NOTICE_RECORD, "reguarded",
                    "%s was replaced, and is guarded again", guard->target);
        return;
    }
    error_add_context(&err, "the server was ended");
    ending_set_failure(run,
                       &(Notice){NOTICE_WARNING, "failed", err.message, "start it again", NULL},
                       "guard-lost", RPC_STOPPED, EXIT_REFUSED);
    ending_kill(run);
}

static void on_mounter(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;
    Error err;

    (void)fd;
    (void)what;
    if (mounter_report(&run->mounter, run->notifier, &err) == 0)
        return;
    error_add_context(&err, "the server was ended");
    ending_set_failure(run,
                       &(Notice){NOTICE_WARNING, "failed", err.message, "start it again", NULL},
                       "mounter-lost", RPC_STOPPED, EXIT_REFUSED);
    ending_kill(run);
}

/* Without it, the limits are not measured. */
static void on_steward_gone(evutil_socket_t fd, short what, void *context)
{
    const Notice notice = {NOTICE_WARNING, "failed",
                           "the server was ended: the process that measures it has died",
                           "start it again", NULL};

    (void)fd;
    (void)what;
    ending_set_failure(context, &notice, "steward-lost", RPC_STOPPED, EXIT_REFUSED);
    ending_kill(context);
}

static void on_unguarded_due(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;
    const Notice notice = {
        NOTICE_WARNING, "failed",
        "the server was ended, since a repository's config and hooks were being redirected", NULL,
        NULL};

    (void)fd;
    (void)what;
    run_arm(run, EVENT_UNGUARDED, UNGUARDED_PERIOD_MS);
    if (unguarded_check(run)) {
        ending_set_failure(run, &notice, "guard-lost", RPC_STOPPED, EXIT_REFUSED);
        ending_kill(run);
    }
}

static void on_flush_due(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;

    (void)fd;
    (void)what;
    reporter_flush(run->reporter);
    run_arm(run, EVENT_FLUSH, FLUSH_PERIOD_MS);
}

static void on_stop(void *context)
{
    Run *run = context;

    if (run->is_over) {
        ending_leave(run);
        return;
    }
    ending_set_failure(
        run,
        &(Notice){NOTICE_WARNING, "stop", "the server was ended by 'mcpcage stop'", NULL, NULL},
        "stopped", RPC_STOPPED, 0);
    ending_terminate(run, STOP_GRACE_MS);
}

/* Before the loop runs, so that whoever has heard from the server finds it in `ps`. Making the
 * entry is slow, and a command that is over at once needs none. */
static void register_run(Run *run)
{
    const RunHandlers handlers = {.status = journal_status, .stop = on_stop, .context = run};
    Error err;

    if (!sandbox_ends_within(&run->sandbox, REGISTER_AFTER_MS) &&
        errands_register(run, &handlers, &err) < 0)
        reporter_error(run->reporter, "warning", &err);
}

static void signal_tree(void *context, int signal)
{
    Run *run = context;

    /* An init that takes no orders cannot pause the tree, and the limit must hold. */
    if (!sandbox_signal(&run->sandbox, INIT_SIGNAL_TREE, signal) && errno == EAGAIN)
        ending_kill(run);
}

static void on_limit_struck(void *context, const Verdict *verdict)
{
    ending_set_verdict(context, verdict);
    ending_kill(context);
}

RelayCallbacks lifecycle_relay_callbacks(Run *run)
{
    return (RelayCallbacks){
        .client_wrote = on_client_wrote,
        .first_reply = on_first_reply,
        .input_ended = on_input_ended,
        .all_answered = let_linger,
        .output_gone = on_output_gone,
        .startup_timeout = on_startup_timeout,
        .context = run,
    };
}

LimiterCallbacks lifecycle_limiter_callbacks(Run *run)
{
    return (LimiterCallbacks){
        .signal_tree = signal_tree, .struck = on_limit_struck, .context = run};
}

int lifecycle_watch(Run *run, Error *err)
{
    const struct {
        int fd;
        short what;
        event_callback_fn callback;
    } sources[EVENT_COUNT] = {
        [EVENT_SIGNAL] = {run->signal_fd, EV_READ | EV_PERSIST, signals_receive},
        [EVENT_INIT] = {run->sandbox.control, EV_READ, ending_on_init},
        [EVENT_CLIENT] = {run->client_fd, EV_READ, on_client_gone},
        [EVENT_KEEPER] = {run->keeper.fd, EV_READ | EV_PERSIST, on_keeper},
        [EVENT_MOUNTER] = {run->mounter.fd, EV_READ | EV_PERSIST, on_mounter},
        [EVENT_STEWARD] = {steward_fd(run->steward), EV_READ, on_steward_gone},
        [EVENT_UNGUARDED] = {-1, 0, on_unguarded_due},
        [EVENT_FLUSH] = {-1, 0, on_flush_due},
        [EVENT_THROTTLE] = {-1, 0, on_throttle},
        [EVENT_LIFETIME] = {-1, 0, on_lifetime_over},
        [EVENT_TERM] = {-1, 0, on_linger_over},
        [EVENT_KILL] = {-1, 0, ending_on_kill},
        [EVENT_LAST_BYTES] = {-1, 0, ending_on_last_bytes},
    };

    for (RunEvent i = 0; i < EVENT_COUNT; i++) {
        run->events[i] = must_have(
            event_new(run->loop, sources[i].fd, sources[i].what, sources[i].callback, run));
        if (sources[i].fd >= 0 && event_add(run->events[i], NULL) < 0)
            return error_errno(err, "cannot watch the sandbox");
    }
    return 0;
}

void lifecycle_begin(Run *run)
{
    register_run(run);
    run_arm(run, EVENT_THROTTLE, THROTTLE_AFTER_MS);
    run_arm(run, EVENT_FLUSH, FLUSH_PERIOD_MS);
    if (run->plan->unguarded.count)
        run_arm(run, EVENT_UNGUARDED, UNGUARDED_PERIOD_MS);
    if (run->policy->timeouts.lifetime_ms != UNLIMITED)
        run_arm(run, EVENT_LIFETIME, run->policy->timeouts.lifetime_ms);
}
