#include "packages/watch.h"

#include <poll.h>
#include <sys/signalfd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exit_code.h"
#include "base/process.h"
#include "mcp/session.h"

int watch_begin(Watch *watch, uint64_t timeout_ms, bool has_client, Error *err)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    pid_t client = getppid();
    sigset_t caught;
    int failed = sigemptyset(&caught);

    *watch = (Watch){
        .signal_fd = -1, .client_fd = -1, .has_client = has_client, .timeout_ms = timeout_ms};
    watch_restart_clock(watch);
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        struct sigaction inherited;

        failed |= sigaction(endings[i], NULL, &inherited);
        if (!failed && inherited.sa_handler != SIG_IGN)
            failed |= sigaddset(&caught, endings[i]);
    }
    if (failed || signal(SIGPIPE, SIG_IGN) == SIG_ERR || signal(SIGCHLD, SIG_DFL) == SIG_ERR ||
        (watch->signal_fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
        sigprocmask(SIG_BLOCK, &caught, &watch->mask) < 0) {
        close_fd(&watch->signal_fd);
        return error_errno(err, "cannot take over signals");
    }
    /* Without it, as for a parent outside our PID namespace, the output still shows its end. */
    if (has_client && client != 0)
        watch->client_fd = process_open(client);
    return 0;
}

void watch_restart_clock(Watch *watch)
{
    watch->deadline_ms = deadline_after(clock_now_ms(), watch->timeout_ms);
}

/* The end of the input is no sign of leaving: a pipeline closes it, and waits for the replies. */
int watch_wait(Watch *watch, int fd, int ms, Error *err)
{
    struct pollfd sources[] = {
        {.fd = fd, .events = POLLIN},
        {.fd = watch->signal_fd, .events = POLLIN},
        {.fd = watch->client_fd, .events = POLLIN},
        {.fd = watch->has_client ? STDOUT_FILENO : -1},
    };
    struct signalfd_siginfo signal;
    uint64_t now = clock_now_ms();

    if (watch->status && watch->status != EXIT_TIMEOUT)
        return error_set(err, ECANCELED, "it was ended");
    if (now >= watch->deadline_ms) {
        watch->status = EXIT_TIMEOUT;
        error_fill(err, ETIMEDOUT, "it took more than %s (install.timeout)",
                   duration_text(watch->timeout_ms).text);
        return error_mend(err, "allow more with --install-timeout");
    }
    if (watch->deadline_ms - now < (uint64_t)ms)
        ms = (int)(watch->deadline_ms - now);
    if (poll(sources, ARRAY_LEN(sources), ms) < 0)
        return errno == EINTR ? 0 : error_errno(err, "cannot wait for the install");
    if (sources[1].revents && read(watch->signal_fd, &signal, sizeof signal) == sizeof signal) {
        watch->status = EXIT_SIGNAL_BASE + (int)signal.ssi_signo;
        return error_set(err, ECANCELED, "it was ended by signal %u", signal.ssi_signo);
    }
    if (sources[2].revents || sources[3].revents) {
        watch->status = EXIT_REFUSED;
        return error_set(err, ECANCELED, "the client has gone");
    }
    return sources[0].revents != 0;
}

void watch_end(Watch *watch)
{
    if (watch->signal_fd >= 0)
        (void)sigprocmask(SIG_SETMASK, &watch->mask, NULL);
    close_fd(&watch->signal_fd);
    close_fd(&watch->client_fd);
}
