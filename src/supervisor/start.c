/* From a policy to a running server. Nothing of the server's runs until every wall stands. */
#include <fcntl.h>
#include <poll.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/process.h"
#include "plan/container.h"
#include "store/server_lock.h"
#include "supervisor/run.h"

enum {
    /* For a copy in the way: to fall back, or once it has started, to end. */
    STARTING_PATIENCE_MS = 30000,
    ENDING_PATIENCE_MS = 2000,
    RETRY_MS = 20,
};

typedef struct {
    RelayFds ours;
    int servers[3];
} Pipes;

static void pipes_close(Pipes *pipes)
{
    close_fd(&pipes->ours.input);
    close_fd(&pipes->ours.output);
    close_fd(&pipes->ours.errors);
    for (size_t i = 0; i < ARRAY_LEN(pipes->servers); i++)
        close_fd(&pipes->servers[i]);
}

static int make_pipe(const Plan *plan, int *reading, int *writing, Error *err)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot make a pipe");
    *reading = ends[0];
    *writing = ends[1];
    /* Opening /dev/stderr opens the pipe afresh, which only its owner may do. */
    if (plan->changes_user && fchown(*reading, plan->host_uid, plan->host_gid) < 0)
        return error_errno(err, "cannot give a pipe to the user %u", plan->host_uid);
    return 0;
}

static int watch_client(Run *run, Error *err)
{
    const pid_t client = run->client;

    /* A parent outside our PID namespace, as in a container, shows only through the pipes. */
    if (client == 0)
        return 0;
    run->client_fd = process_open(client);
    if (getppid() != client)
        return error_set(err, ESRCH, "the client has gone");
    return run->client_fd < 0 ? error_errno(err, "cannot watch the client's process") : 0;
}

static int open_store(Run *run, Error *err)
{
    Log *log = NULL;

    if (store_open(run->policy->store, run->policy->name, &run->store, err) < 0)
        return -1;
    if (log_open(run->store.fd, run->policy->name, &log, err) < 0)
        return error_in_store(err);
    reporter_attach_log(run->reporter, log);
    return 0;
}

static int make_plan(Run *run, Error *err)
{
    Isolation isolation = fallback_current(run->fallback);
    Error ignored;

    notify_step(run->notifier, "planning the sandbox for %s",
                run->policy->command ?: run->policy->isolation.image);
    if (plan_make_for(run->policy, isolation, &run->plan, &run->status, err) < 0) {
        /* Some clients discard standard error, so a refusal is logged too. */
        (void)open_store(run, &ignored);
        return -1;
    }
    if (open_store(run, err) < 0)
        return -1;
    run->plan->is_observed = run->observer != NULL;
    run->backend_failed = backend_check(run->plan, err) < 0;
    return run->backend_failed ? -1 : 0;
}

/* Any signal ends the wait. */
static int outwait_other_copy(Run *run, Error *err)
{
    uint64_t deadline = clock_now_ms() + STARTING_PATIENCE_MS;

    while (err->code == EBUSY && clock_now_ms() < deadline &&
           poll(&(struct pollfd){.fd = run->signal_fd, .events = POLLIN}, 1, RETRY_MS) == 0) {
        if (store_prepare(&run->store, run->plan, run->notifier, err) == 0)
            return 0;
        if (deadline > clock_now_ms() + ENDING_PATIENCE_MS &&
            server_lock_is_held(&run->store, LOCK_STARTED))
            deadline = clock_now_ms() + ENDING_PATIENCE_MS;
    }
    return -1;
}

/* A start must not be refused for the sake of a back end that would fail anyway. The copy in its
 * way has then fallen back, and this one will too. */
static int prepare_store(Run *run, Error *err)
{
    Error failure = {0};

    if (store_record(&run->store, run->plan, run->notifier, err) < 0)
        return -1;
    if (store_prepare(&run->store, run->plan, run->notifier, err) == 0)
        return 0;
    run->backend_failed = err->code == EBUSY && backend_probe(run->plan, &failure) < 0;
    if (!run->backend_failed)
        return outwait_other_copy(run, err);
    *err = failure;
    return -1;
}

static int make_loop(Run *run, Error *err)
{
    struct event_config *config = event_config_new();

    /* Otherwise EVENT_* variables, which a client may pass on by chance, would change the loop. */
    if (config && event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV |
                                                    EVENT_BASE_FLAG_PRECISE_TIMER) == 0)
        run->loop = event_base_new_with_config(config);
    if (config)
        event_config_free(config);
    return run->loop ? 0 : error_errno(err, "cannot make an event loop");
}

static int make_tool_guard(Run *run, Error *err)
{
    if (!tools_are_guarded(&run->policy->tools))
        return 0;
    if (tool_rules_new(run->policy, run->store.fd, run->notifier, &run->tool_rules, err) < 0)
        return -1;

    const ToolJudge judge = tool_rules_judge(run->tool_rules);

    run->tool_guard = tool_guard_new(&judge, run->notifier);
    return 0;
}

static int attach_relay(Run *run, Pipes *pipes, Error *err)
{
    const RelaySetup setup = {
        .client = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
        .server = {take_fd(&pipes->ours.input), take_fd(&pipes->ours.output),
                   take_fd(&pipes->ours.errors)},
        .timeouts = run->policy->timeouts,
        .notifier = *run->notifier,
        .callbacks = lifecycle_relay_callbacks(run),
        .guard = run->tool_guard,
        .defuses = run->observer != NULL,
    };

    return relay_new(run->loop, &setup, &run->relay, err);
}

typedef struct {
    Run *run;
    Pipes *pipes;
} Launching;

static pid_t fork_limited(void *context)
{
    return limiter_fork(((Launching *)context)->run->limiter);
}

static int enter_limits(void *context, Error *err)
{
    return limiter_enter(((Launching *)context)->run->limiter, err);
}

/* What needs no sandbox is done while the back end makes one. */
static int prepare_loop(void *context, Error *err)
{
    const Launching *launching = context;
    Run *run = launching->run;

    if (run->loop)
        return 0;
    return make_loop(run, err) < 0 ? -1 : attach_relay(run, launching->pipes, err);
}

static int make_sandbox(Run *run, Pipes *pipes, Error *err)
{
    const Plan *plan = run->plan;

    if (make_pipe(plan, &pipes->servers[0], &pipes->ours.input, err) < 0 ||
        make_pipe(plan, &pipes->ours.output, &pipes->servers[1], err) < 0 ||
        make_pipe(plan, &pipes->ours.errors, &pipes->servers[2], err) < 0)
        return -1;

    const Launch launch = {
        .stdio = {pipes->servers[0], pipes->servers[1], pipes->servers[2]},
        .fork = fork_limited,
        .in_child = enter_limits,
        .meanwhile = prepare_loop,
        .context = &(Launching){run, pipes},
        .notifier = *run->notifier,
    };

    run->backend_failed = backend_start(plan, &launch, &run->sandbox, err) < 0;
    if (run->backend_failed || server_lock_take(&run->store, LOCK_STARTED, F_RDLCK, err) < 0)
        return -1;
    for (size_t i = 0; i < ARRAY_LEN(pipes->servers); i++)
        close_fd(&pipes->servers[i]);
    notify_step(run->notifier, "the sandbox passed its check from inside");
    fallback_report(run->fallback, run->notifier);
    journal_remarks(run);
    return 0;
}

static int attach_observer(const Run *run, Error *err)
{
    const Attachments *view = &run->sandbox.view;

    if (!run->observer)
        return 0;
    if (view->count <= READY_FD_OBSERVED)
        return error_set(err, ENOTSUP, "this sandbox cannot be observed");
    return run->observer->begin(run->observer->context, run->plan, view->fds[READY_FD_OBSERVED],
                                run->store.fd, err);
}

static void on_network_notice(void *context, const Notice *notice)
{
    const Run *run = context;

    if (run->observer)
        run->observer->hear(run->observer->context, notice);
    notify(run->notifier, notice);
}

static int attach_network(Run *run, Error *err)
{
    const Policy *policy = run->policy;
    /* A container's engine has seen to low ports. */
    bool low_ports = policy->bind_low_ports && run->plan->isolation != ISOLATION_CONTAINER;

    if (!plan_has_own_tree(run->plan))
        return 0;
    if (!network_is_needed(&policy->network, low_ports))
        return 0;
    notify_step(run->notifier, "setting up the sandbox's network");
    run->of_network = (Notifier){on_network_notice, run};
    return network_start(&policy->network, low_ports, run->sandbox.view.fds[READY_FD_NETWORK],
                         run->loop, &run->of_network, &run->network, err);
}

static int make_limiter(Run *run, Error *err)
{
    const Policy *policy = run->policy;

    if (run->plan->isolation == ISOLATION_CONTAINER)
        return limiter_new_for_engine(&policy->limits, run->notifier, &run->limiter, err);
    return limiter_new(&policy->limits, policy->name, run->notifier, &run->limiter, err);
}

static int attach_limits(Run *run, Error *err)
{
    const LimiterCallbacks callbacks = lifecycle_limiter_callbacks(run);
    const int *fds = run->sandbox.view.fds;
    const SandboxView view = {
        .proc_fd = fds[READY_FD_PROC],
        .tmp_fd = fds[READY_FD_TMP],
        .shm_fd = fds[READY_FD_SHM],
        .sysv_shm_fd = fds[READY_FD_SYSV_SHM],
        .init_io_fd = fds[READY_FD_INIT_IO],
        .init_pid = run->sandbox.init,
        .shares_proc =
            !plan_has_own_tree(run->plan) || container_shares(run->plan, SHARE_PROCESSES),
    };

    return limiter_watch(run->limiter, run->loop, &view, &callbacks, err);
}

int run_start(Run *run, Error *err)
{
    __attribute__((cleanup(pipes_close))) Pipes pipes = {{-1, -1, -1}, {-1, -1, -1}};

    /* Signals wait from the first thing made until the loop runs, so that none leaves it behind. */
    if (watch_client(run, err) < 0 || make_plan(run, err) < 0 || signals_block(run, err) < 0)
        return -1;
    if (prepare_store(run, err) < 0 || make_tool_guard(run, err) < 0 ||
        login_prepare(run, err) < 0 || make_limiter(run, err) < 0 ||
        make_sandbox(run, &pipes, err) < 0)
        return -1;
    if (keeper_start(run->plan, &run->sandbox, &run->keeper, err) < 0 ||
        mounter_start(run->plan, &run->sandbox, &run->mounter, err) < 0 ||
        attach_observer(run, err) < 0 || login_watch(run, err) < 0 || attach_network(run, err) < 0)
        return -1;
    if (attach_limits(run, err) < 0)
        return -1;
    attachments_close(&run->sandbox.view);
    /* We shed while init confines the server. Nothing of the server's is read before the loop. */
    sandbox_go(&run->sandbox);
    run->may_have_run = true;
    if (errands_begin(run, err) < 0 || lifecycle_watch(run, err) < 0 ||
        shed_privileges(run, err) < 0 || sandbox_await_start(&run->sandbox, &run->status, err) < 0)
        return -1;
    journal_start(run);
    lifecycle_begin(run);
    return 0;
}
