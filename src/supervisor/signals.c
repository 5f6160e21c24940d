/* Signals sent to mcpcage are meant for the server. */
#include <signal.h>
#include <sys/signalfd.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "supervisor/run.h"

enum {
    /* After closing our input, an SDK sends SIGTERM, and SIGKILL 2 s later. */
    TERM_AFTER_INPUT_MS = 1000,
    TERM_MS = 10000,
};

static const int CAUGHT[] = {
    SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
    SIGALRM, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU,
};

int signals_block(Run *run, Error *err)
{
    sigset_t caught;
    int failed = sigemptyset(&caught);

    for (size_t i = 0; i < ARRAY_LEN(CAUGHT); i++) {
        struct sigaction inherited;

        /* What the caller ignores, as nohup does, would not have reached the server either. */
        failed |= sigaction(CAUGHT[i], NULL, &inherited);
        if (!failed && inherited.sa_handler != SIG_IGN)
            failed |= sigaddset(&caught, CAUGHT[i]);
    }
    /* With SIGCHLD ignored, children would be reaped for us and their pids given out again. */
    if (failed || sigprocmask(SIG_BLOCK, &caught, NULL) < 0 ||
        signal(SIGPIPE, SIG_IGN) == SIG_ERR || signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        return error_errno(err, "cannot take over signals");
    run->signal_fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    return run->signal_fd < 0 ? error_errno(err, "cannot take over signals") : 0;
}

/* The tree must not run on while its watchdog stands still. */
static void suspend(const Run *run)
{
    (void)sandbox_signal(&run->sandbox, INIT_SIGNAL_TREE, SIGSTOP);
    (void)raise(SIGSTOP);
    (void)sandbox_signal(&run->sandbox, INIT_SIGNAL_TREE, SIGCONT);
}

static void forward(Run *run, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;

    notify_step(run->notifier, "passing on signal %d", number);
    /* A terminal signals a whole process group, and wrappers such as npx count on that. */
    (void)sandbox_signal(&run->sandbox,
                         info->ssi_code == SI_KERNEL ? INIT_SIGNAL_GROUP : INIT_SIGNAL_SERVER,
                         number);
    if (number == SIGTERM)
        ending_kill_within(run, run->input_ended ? TERM_AFTER_INPUT_MS : TERM_MS);
}

void signals_receive(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;
    struct signalfd_siginfo info;

    (void)what;
    if (read(fd, &info, sizeof info) != sizeof info)
        return;
    /* A terminal sends the last two to our whole group when the client uses it from the background.
     */
    if (info.ssi_signo == SIGTSTP || info.ssi_signo == SIGTTIN || info.ssi_signo == SIGTTOU) {
        suspend(run);
    } else if (!run->is_over) {
        forward(run, &info);
    } else if (info.ssi_signo != SIGWINCH) {
        /* Only output is left, which a reader is slow to take. */
        run->status = EXIT_SIGNAL_BASE + (int)info.ssi_signo;
        (void)event_base_loopbreak(run->loop);
    }
}
