/* How a server ends: the cause, the death of its tree, and the last words to the client. */
#include <signal.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exit_code.h"
#include "supervisor/run.h"

enum {
    LAST_BYTES_MS = 300,
    LAST_BYTES_POLL_MS = 2
};

void run_arm(Run *run, RunEvent timer, uint64_t ms)
{
    const struct timeval delay = timeval_from_ms(ms);

    if (evtimer_add(run->events[timer], &delay) < 0)
        out_of_memory();
}

void ending_set_reason(Run *run, const char *reason)
{
    if (!run->ending.reason)
        run->ending.reason = reason;
}

void ending_set_failure(Run *run, const Notice *notice, const char *reason, RpcErrorCode code,
                        int status)
{
    if (run->ending.message)
        return;
    notify(run->notifier, notice);
    run->ending = (Ending){
        .reason = reason,
        .status = status,
        .code = code,
        .message = xasprintf("mcpcage: %s%s%s", notice->message, notice->mend ? "; " : "",
                             notice->mend ?: ""),
        .data = json_incref(notice->fields),
    };
}

void ending_set_verdict(Run *run, const Verdict *verdict)
{
    AUTO_FREE char *message = xasprintf("the server was ended: %s", verdict->message);
    const Notice notice = {NOTICE_WARNING, "limit", message, verdict->mend, verdict->fields};

    ending_set_failure(run, &notice, "limit", RPC_RESOURCE_LIMIT, EXIT_SIGNAL_BASE + SIGKILL);
}

void ending_leave(void *context)
{
    const Run *run = context;

    (void)event_base_loopbreak(run->loop);
}

/* The kernel would deliver what a program sent just before its end, so the broker does too. */
void ending_on_last_bytes(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;

    (void)fd;
    (void)what;
    if (network_is_sending(run->network) && clock_now_ms() < run->ended_ms + LAST_BYTES_MS)
        run_arm(run, EVENT_LAST_BYTES, LAST_BYTES_POLL_MS);
    else
        ending_leave(run);
}

static void await_last_bytes(void *context)
{
    run_arm(context, EVENT_LAST_BYTES, 0);
}

static void conclude(Run *run, int wait_status)
{
    const Ending *ending = &run->ending;

    run->is_over = true;
    run->ended_ms = clock_now_ms();
    for (RunEvent i = 0; i < EVENT_COUNT; i++)
        if (i != EVENT_SIGNAL && i != EVENT_CLIENT && run->events[i])
            (void)event_del(run->events[i]);
    mounter_end(&run->mounter);
    if (run->plan->isolation == ISOLATION_CONTAINER)
        (void)limiter_verdict(run->limiter); /* The cgroup goes with the container. */
    sandbox_end(&run->sandbox);
    keeper_dismiss(&run->keeper); /* Only now, since the tree may have been alive. */

    const Verdict *verdict = limiter_conclude(run->limiter);

    if (verdict)
        ending_set_verdict(run, verdict);
    if (ending->status)
        run->status = ending->status;
    else if (WIFSIGNALED(wait_status))
        run->status = EXIT_SIGNAL_BASE + WTERMSIG(wait_status);
    else
        run->status = WEXITSTATUS(wait_status);
    if (run->plan->runs_offline && !run->has_replied && !ending->reason && run->status == 1)
        notify(
            run->notifier,
            &(Notice){
                NOTICE_WARNING, "warning",
                "without a network, a package runner can start only what it has downloaded before",
                "run this server once with --net full, under the same name", NULL});
    login_conclude(run);
    unguarded_check(run);
    reporter_flush(run->reporter);
    journal_exit(run);

    const RpcError failure = {ending->code, ending->message, ending->data};

    relay_finish(run->relay, ending->message ? &failure : NULL,
                 run->network ? await_last_bytes : ending_leave);
}

void ending_abandon(Run *run)
{
    run->is_over = true;
    mounter_end(&run->mounter);
    sandbox_end(&run->sandbox);
    unguarded_check(run);
}

void ending_on_init(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;

    (void)fd;
    (void)what;
    conclude(run, sandbox_read_exit(&run->sandbox));
}

/* Through the loop, so that no caller finds the run concluded under its feet. */
void ending_kill(Run *run)
{
    if (!run->is_over)
        event_active(run->events[EVENT_KILL], EV_TIMEOUT, 0);
}

void ending_on_kill(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;

    (void)fd;
    (void)what;
    notify_step(run->notifier, "killing the server's tree");
    limiter_end_pauses(run->limiter);
    conclude(run, W_EXITCODE(0, SIGKILL));
}

void ending_kill_within(Run *run, uint64_t ms)
{
    uint64_t deadline = clock_now_ms() + ms;

    if (run->is_over || (run->kill_at_ms && run->kill_at_ms <= deadline))
        return;
    run->kill_at_ms = deadline;
    limiter_end_pauses(run->limiter);
    run_arm(run, EVENT_KILL, ms);
}

/* To the whole tree, since wrappers such as npx do not pass the signal on. */
void ending_terminate(Run *run, uint64_t grace_ms)
{
    if (run->is_over)
        return;
    notify_step(run->notifier, "sending SIGTERM to the server's tree");
    (void)sandbox_signal(&run->sandbox, INIT_SIGNAL_TREE, SIGTERM);
    ending_kill_within(run, grace_ms);
}
