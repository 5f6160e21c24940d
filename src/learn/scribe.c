#include "learn/scribe.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/process.h"
#include "supervisor/supervisor.h"

enum {
    END_TIMEOUT_MS = 1000
};

/* What a terminal sent while the server ran was meant for the server. */
static int take_signals(const sigset_t *signals)
{
    sigset_t all;

    if (sigfillset(&all) < 0)
        return -1;
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    return sigprocmask(SIG_SETMASK, signals, NULL);
}

static _Noreturn void become_scribe(int channel, Learning *learning, const Policy *policy,
                                    const sigset_t *signals)
{
    Error err = {0};

    if (close_fds_except(channel) < 0 || prctl(PR_SET_NAME, "mcpcage-scribe") < 0 ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
        TEMP_FAILURE_RETRY(recv(channel, &err, sizeof err, 0)) != sizeof err ||
        take_signals(signals) < 0)
        _exit(EXIT_FAILURE);
    err.message[sizeof err.message - 1] = err.mend[sizeof err.mend - 1] = '\0';
    if (!err.message[0] && learn_conclude(learning, policy, &err) == 0)
        err = (Error){0};
    else
        supervise_log_refusal(policy->store, policy->name, &err);
    _exit(send(channel, &err, sizeof err, MSG_NOSIGNAL) < 0);
}

int scribe_start(Scribe *scribe, Learning *learning, const Policy *policy, const sigset_t *signals,
                 Error *err)
{
    int ends[2];

    scribe_end(scribe);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket for the scribe");
    scribe->channel = ends[0];

    AUTO_CLOSE int far_end = ends[1];
    pid_t child = fork();

    if (child < 0)
        return error_errno(err, "cannot start the scribe");
    if (child == 0)
        become_scribe(far_end, learning, policy, signals);
    scribe->pid = child;
    return 0;
}

int scribe_conclude(Scribe *scribe, Error *err)
{
    if (send(scribe->channel, &(Error){0}, sizeof(Error), MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(recv(scribe->channel, err, sizeof *err, 0)) != sizeof *err) {
        error_fill(err, ECHILD, "the process that makes the proposal ended early");
        return error_mend(err, "repeat the command with --show");
    }
    err->message[sizeof err->message - 1] = err->mend[sizeof err->mend - 1] = '\0';
    return err->message[0] ? -1 : 0;
}

void scribe_log_failure(const Scribe *scribe, const Error *failure)
{
    (void)send(scribe->channel, failure, sizeof *failure, MSG_NOSIGNAL); /* It is shown anyway. */
}

void scribe_end(Scribe *scribe)
{
    close_fd(&scribe->channel);
    if (scribe->pid)
        process_reap(scribe->pid, END_TIMEOUT_MS);
    scribe->pid = 0;
}
