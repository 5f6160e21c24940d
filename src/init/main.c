#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/fdpass.h"
#include "base/file.h"
#include "init/fusermount.h"
#include "init/init.h"

/* Where the supervisor has gone there is nobody to tell, and exiting is right anyway. */
static int report(int control, const InitReport *message)
{
    return fdpass_send(control, message, sizeof *message, NULL, 0);
}

static int verify_sandbox(const Job *job, int *ruleset, Error *err)
{
    int abi = job->settings.landlock_abi;

    if (verify_process(job, err) < 0 || (abi && landlock_begin(abi, ruleset, err) < 0))
        return -1;
    for (size_t i = 0; i < job->paths.count; i++) {
        AUTO_CLOSE int fd = -1;

        if (verify_path(job, i, &fd, err) < 0)
            return -1;
        if (abi && landlock_allow(*ruleset, abi, fd, job->expected[i].flags, err) < 0)
            return error_wrap(err, "%s", job->paths.items[i]);
    }
    return 0;
}

static int report_ready(int control, Error *err)
{
    static const char *const paths[] = {
        [READY_FD_PROC] = "/proc",
        [READY_FD_TMP] = "/tmp",
        [READY_FD_SHM] = "/dev/shm",
        [READY_FD_NETWORK] = "/proc/self/ns/net",
        [READY_FD_MOUNTS] = "/proc/self/ns/mnt",
        [READY_FD_SYSV_SHM] = "/proc/sysvipc/shm",
        [READY_FD_INIT_IO] = "/proc/self/io",
    };
    __attribute__((cleanup(attachments_close))) Attachments view = {0};
    const InitReport ready = {.kind = INIT_READY};

    for (; view.count < READY_FD_COUNT; view.count++) {
        view.fds[view.count] = open(paths[view.count], O_RDONLY | O_CLOEXEC);
        if (view.fds[view.count] < 0 && errno == ENOENT && view.count >= READY_FD_SYSV_SHM)
            view.fds[view.count] = open("/dev/null", O_RDONLY | O_CLOEXEC);
        if (view.fds[view.count] < 0)
            return error_errno(err, "cannot open %s", paths[view.count]);
    }
    /* The server has our uid. This keeps it out of our memory and our descriptors. */
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ||
        fdpass_send(control, &ready, sizeof ready, view.fds, view.count) < 0)
        return error_errno(err, "cannot report to the supervisor");
    return 0;
}

static int watch_children(int *ret_fd, Error *err)
{
    sigset_t child;

    if (sigemptyset(&child) < 0 || sigaddset(&child, SIGCHLD) < 0 ||
        sigprocmask(SIG_SETMASK, &child, NULL) < 0)
        return error_errno(err, "cannot block SIGCHLD");
    *ret_fd = signalfd(-1, &child, SFD_CLOEXEC);
    return *ret_fd < 0 ? error_errno(err, "cannot watch for SIGCHLD") : 0;
}

static int prepare(int control, Job *job, int *ruleset, int *children, Error *err)
{
    if (close_fds_except(control) < 0 || fcntl(control, F_SETFD, FD_CLOEXEC) < 0)
        return error_errno(err, "cannot close inherited descriptors");
    (void)prctl(PR_SET_NAME, "mcpcage-init", 0, 0, 0); /* Instead of a descriptor's number. */
    if (job_receive(control, job, err) < 0)
        return -1;
    if (verify_sandbox(job, ruleset, err) < 0) {
        error_wrap(err, "the sandbox failed its check from inside, so the server was not started");
        return error_mend(err, "try again; if it stays, check that bwrap is the real bubblewrap");
    }
    return watch_children(children, err) < 0 ? -1 : report_ready(control, err);
}

static bool receive_order(int control, InitOrder *order)
{
    return TEMP_FAILURE_RETRY(read(control, order, sizeof *order)) == sizeof *order;
}

static void pass_signal(const InitOrder *order, pid_t server)
{
    pid_t whom = order->kind == INIT_SIGNAL_TREE    ? -1
                 : order->kind == INIT_SIGNAL_GROUP ? -server
                                                    : server;

    (void)kill(whom, order->signal); /* It fails only where they are all dead. */
}

/* Returns whether the server is among those reaped. */
static bool reap(int children, pid_t server, int *ret_status)
{
    struct signalfd_siginfo ignored;
    pid_t child = 0;

    if (read(children, &ignored, sizeof ignored) < 0 && errno != EINTR)
        _exit(EXIT_REFUSED);
    while ((child = waitpid(-1, ret_status, WNOHANG | __WALL)) > 0)
        if (child == server)
            return true;
    return false;
}

static int serve(int control, int children, pid_t server)
{
    struct pollfd watched[] = {{.fd = control, .events = POLLIN},
                               {.fd = children, .events = POLLIN}};
    InitReport exited = {.kind = INIT_EXITED};
    InitOrder order;

    while (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) > 0) {
        if (watched[1].revents && reap(children, server, &exited.status))
            return report(control, &exited) < 0 ? EXIT_REFUSED : 0;
        if (!watched[0].revents)
            continue;
        if (!receive_order(control, &order))
            break;
        pass_signal(&order, server);
    }
    return EXIT_REFUSED;
}

int main(int argc, char **argv)
{
    static Job job;
    InitReport failure = {.kind = INIT_FAILED, .status = EXIT_REFUSED};
    int control = argc == 2 ? (int)strtol(argv[1], NULL, 10) : -1;
    int ruleset = -1;
    int children = -1;
    pid_t server = 0;
    InitOrder order;

    if (fusermount_is_meant(argv[0]))
        return fusermount_main(argc, argv);
    if (control < 3) {
        (void)fputs("mcpcage: mcpcage-init is started by mcpcage, inside a sandbox\n", stderr);
        return EXIT_USAGE;
    }
    if (prepare(control, &job, &ruleset, &children, &failure.error) < 0) {
        (void)report(control, &failure);
        return EXIT_REFUSED;
    }
    if (!receive_order(control, &order) || order.kind != INIT_GO)
        return EXIT_REFUSED;
    if (server_start(&job, ruleset, &server, &failure) < 0) {
        (void)report(control, &failure);
        return EXIT_REFUSED;
    }
    for (size_t i = 0; i < ARRAY_LEN(job.stdio); i++)
        close_fd(&job.stdio[i]);
    if (report(control, &(InitReport){.kind = INIT_STARTED}) < 0)
        return EXIT_REFUSED;
    return serve(control, children, server);
}
