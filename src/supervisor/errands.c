/* What the steward does for a run. It works on its copy of the run as that was at the fork. */
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "mcp/spool.h"
#include "supervisor/run.h"

/* For removing cgroups and mount points. For measuring a server that is another user, and for its
 * folders, which it can make sticky. */
#define KEPT_CAPABILITIES \
    (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_SYS_PTRACE) | CAP_TO_MASK(CAP_FOWNER))

/* Landlock would blind the watchdog, so the steward has only this list. */
static int confine_steward(Error *err)
{
    AllowList calls = {0};

    allow_basics(&calls);
    allow_opening(&calls);
    allow_changing(&calls);
    /* The watchdog. */
    ALLOW(&calls, CALL(kcmp), CALL(pidfd_open), CALL(pidfd_getfd), CALL(memfd_create),
          CALL(sched_getaffinity), CALL_IF(fcntl, ARG_IS(1, F_GET_SEALS)));
    /* The registry. Buses and engines listen on streams. */
    ALLOW(&calls, CALL_SOCKET(AF_UNIX, SOCK_SEQPACKET, 0), CALL(bind), CALL(listen), CALL(connect));
    /* Folders that the server has locked. */
    ALLOW(&calls, CALL(fchmodat));
#ifdef __x86_64__
    ALLOW(&calls, CALL(chmod));
#endif
    if (confine_to_calls(&calls, KEPT_CAPABILITIES, err) < 0)
        return error_wrap(err, "the steward cannot confine itself");
    return 0;
}

static int enter_registry(void *context, void *data, int *fd, Error *err)
{
    Run *run = context;

    (void)data;
    close_fd(fd);
    runs_leave(&run->listing);
    return runs_enter(run->store.root_fd, run->policy->name, &run->listing, fd, err);
}

static int tidy_up(void *context, void *data, int *fd, Error *err)
{
    Run *run = context;

    (void)data, (void)fd, (void)err;
    temp_folders_remove(&run->sandbox.temp);
    login_remove_folder(run->login);
    limiter_remove_cgroups(run->limiter);
    store_close(&run->store);
    runs_leave(&run->listing);
    steward_retire(run->steward);
    return 0;
}

static const Errand ENTER_REGISTRY = {enter_registry, 0};
static const Errand TIDY_UP = {tidy_up, 0};

int errands_begin(Run *run, Error *err)
{
    Steward *steward = run->steward = steward_new();

    steward_enlist(steward, &ENTER_REGISTRY, run);
    steward_enlist(steward, &TIDY_UP, run);
    steward_keep(steward, run->store.root_fd);
    steward_keep(steward, run->store.fd);
    steward_keep(steward, run->store.lock_fd);
    if (run->sandbox.temp.path)
        steward_keep(steward, run->sandbox.temp.lock);
    reporter_enlist(run->reporter, steward);
    limiter_enlist(run->limiter, steward);
    login_enlist(run->login, steward);
    unguarded_enlist(run);
    spool_enlist(steward);
    if (run->tool_rules)
        tool_rules_enlist(run->tool_rules, steward);
    if (steward_start(steward, confine_steward, err) < 0)
        return -1;
    temp_folders_disown(&run->sandbox.temp);
    login_disown_folder(run->login);
    close_fd(&run->store.lock_fd);
    close_fd(&run->store.root_fd);
    return 0;
}

int errands_register(Run *run, const RunHandlers *handlers, Error *err)
{
    int listener = -1;

    if (steward_ask(run->steward, &ENTER_REGISTRY, run, NULL, &listener, err) < 0 ||
        runs_answer(listener, run->loop, handlers, &run->entry, err) < 0)
        return error_wrap(err, "cannot register the run for 'ps' and 'stop'");
    return 0;
}

void errands_tidy_up(Run *run)
{
    Error ignored; /* The next start sweeps what is left. */

    if (run->steward)
        (void)steward_ask(run->steward, &TIDY_UP, run, NULL, NULL, &ignored);
    spool_enlist(NULL);
}
