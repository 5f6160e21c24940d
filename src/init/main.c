#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/fdpass.h"
#include "base/file.h"
#include "base/path_calls.h"
#include "base/process.h"
#include "base/text.h"
#include "init/container.h"
#include "init/fusermount.h"
#include "init/server.h"

typedef struct {
    int control;
    int children; /* Readable when one has ended or stopped. */
    int leash;    /* To a server that waits to be released, or -1. */
    Job job;
    Family family;
    Mediator mediator; /* Only its ruleset is used where nothing is mediated. */
} Init;

static bool mediates(const Job *job)
{
    return job->settings.kind == SANDBOX_JAILED || job->settings.kind == SANDBOX_LANDLOCKED;
}

/* Where the supervisor has gone there is nobody to tell, and exiting is right anyway. */
static int report(int control, const InitReport *message)
{
    return fdpass_send(control, message, sizeof *message, NULL, 0);
}

static int verify_sandbox(const Job *job, Mediator *mediator, Error *err)
{
    int abi = job->settings.landlock_abi;
    int *ruleset = &mediator->ruleset;

    if (verify_process(job, err) < 0)
        return -1;
    if (job->settings.kind != SANDBOX_MOUNTED)
        return mediates(job) ? access_set_up(job, &mediator->access, ruleset, err) : 0;
    if (abi && landlock_begin(abi, ruleset, err) < 0)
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

static int report_ready(int control, const InitSettings *settings, Error *err)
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
    bool is_mounted = settings->kind == SANDBOX_MOUNTED;

    for (; view.count < READY_FD_COUNT; view.count++) {
        view.fds[view.count] = open(paths[view.count], O_RDONLY | O_CLOEXEC);
        if (view.fds[view.count] < 0 &&
            (!is_mounted || (errno == ENOENT && view.count >= READY_FD_SYSV_SHM)))
            view.fds[view.count] = open("/dev/null", O_RDONLY | O_CLOEXEC);
        if (view.fds[view.count] < 0)
            return error_errno(err, "cannot open %s", paths[view.count]);
    }
    /* The server inherits this. We name no path from here on, so nothing of ours waits. */
    if (settings->is_observed && path_calls_hold(&view.fds[view.count++], err) < 0)
        return -1;
    /* The server has our uid. This keeps it out of our memory and our descriptors.
     * Elsewhere Landlock does, and the supervisor must find us in the host's /proc. */
    if ((is_mounted && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0) ||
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

static int prepare(Init *init, InitReport *failure)
{
    const InitSettings *settings = &init->job.settings;
    Error *err = &failure->error;

    if (close_fds_except(init->control) < 0 || fcntl(init->control, F_SETFD, FD_CLOEXEC) < 0)
        return error_errno(err, "cannot close inherited descriptors");
    (void)prctl(PR_SET_NAME, "mcpcage-init", 0, 0, 0); /* Instead of a descriptor's number. */
    if (job_receive(init->control, &init->job, err) < 0)
        return -1;
    if (verify_sandbox(&init->job, &init->mediator, err) < 0) {
        error_wrap(err, "the sandbox failed its check from inside");
        if (settings->kind != SANDBOX_MOUNTED)
            return error_mend(err, "the server's user must be able to reach each granted path");
        if (settings->in_container)
            return error_mend(err,
                              "check the engine's defaults, and the image's links on that path");
        return error_mend(err, "try again; if it stays, check that bwrap is the real bubblewrap");
    }
    if (watch_children(&init->children, err) < 0 || family_begin(&init->family, settings, err) < 0)
        return -1;
    if (mediates(&init->job) &&
        server_prepare(&init->job, &init->mediator, &init->leash, failure) < 0)
        return -1;
    return report_ready(init->control, settings, err);
}

static void pass_signal(const InitOrder *order, Family *family)
{
    /* These fail only where they are all dead. */
    if (order->kind == INIT_SIGNAL_TREE)
        (void)family_signal(family, 0, 0, order->signal);
    else
        (void)kill(order->kind == INIT_SIGNAL_GROUP ? -family->server : family->server,
                   order->signal);
}

static int serve(Init *init)
{
    struct pollfd watched[] = {{.fd = init->control, .events = POLLIN},
                               {.fd = init->children, .events = POLLIN},
                               {.fd = init->mediator.listener, .events = POLLIN}};
    InitReport exited = {.kind = INIT_EXITED};
    Tended tended = TENDED_ALL;
    struct signalfd_siginfo ignored;
    InitOrder order;

    while (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), tended == TENDED_ALL ? -1 : 0)) >=
           0) {
        if (watched[1].revents && read(init->children, &ignored, sizeof ignored) < 0)
            break;
        if (watched[1].revents || tended == TENDED_SOME)
            tended = family_tend(&init->family, &exited.status);
        if (tended == TENDED_SERVER_ENDED)
            return report(init->control, &exited) < 0 ? EXIT_REFUSED : 0;
        if (watched[2].revents & POLLIN)
            mediator_answer(&init->mediator);
        else if (watched[2].revents & POLLHUP)
            watched[2].fd = -1;
        if (!watched[0].revents)
            continue;
        if (!receive_order(init->control, &order))
            break;
        pass_signal(&order, &init->family);
    }
    return EXIT_REFUSED;
}

static int start_server(Init *init, InitReport *failure)
{
    const InitSettings *settings = &init->job.settings;
    int result = SERVER_NOT_TOLD;

    /* Loading the seccomp filter takes about as long as the supervisor does to answer READY. */
    if (settings->kind == SANDBOX_MOUNTED && !settings->in_container && !settings->is_observed)
        result = server_start_at_go(&init->job, init->mediator.ruleset, init->control,
                                    &init->family.server, failure);
    if (result != SERVER_NOT_TOLD)
        return result;
    if (!receive_go(init->control))
        return error_set(&failure->error, ECANCELED, "the supervisor gave up the start");
    if (init->leash >= 0)
        return server_release(init->leash, failure);
    if (settings->in_container && container_find_program(&init->job, failure) < 0)
        return -1;
    return server_start(&init->job, init->mediator.ruleset, &init->family.server, failure);
}

static int run(Init *init)
{
    InitReport failure = {.kind = INIT_FAILED, .status = EXIT_REFUSED};

    if (prepare(init, &failure) < 0 || start_server(init, &failure) < 0) {
        (void)report(init->control, &failure);
        return EXIT_REFUSED;
    }
    for (size_t i = 0; i < ARRAY_LEN(init->job.stdio); i++)
        close_fd(&init->job.stdio[i]);
    if (report(init->control, &(InitReport){.kind = INIT_STARTED}) < 0)
        return EXIT_REFUSED;
    process_release_code();
    return serve(init);
}

static int tell_namespace(void)
{
    char name[64] = "";

    return readlink("/proc/self/ns/pid", name, sizeof name - 1) < 0 || puts(name) < 0;
}

int main(int argc, char **argv)
{
    static Init init;

    if (fusermount_is_meant(argv[0]))
        return fusermount_main(argc, argv);
    if (argc == 2 && text_equal(argv[1], INIT_TELL_NAMESPACE))
        return tell_namespace();
    if (argc == 5 && text_equal(argv[1], INIT_GIVE))
        return container_give(argv + 2);
    init.control = argc == 2 ? (int)strtol(argv[1], NULL, 10) : -1;
    if (argc == 2 && text_starts_with(argv[1], INIT_CONNECT) &&
        (init.control = container_connect(argv[1] + strlen(INIT_CONNECT))) < 0)
        return EXIT_REFUSED;
    if (init.control < 3) {
        (void)fputs("mcpcage: mcpcage-init is started by mcpcage, inside a sandbox\n", stderr);
        return EXIT_USAGE;
    }
    init.leash = init.family.proc_fd = -1;
    init.mediator = (Mediator){
        .settings = &init.job.settings, .family = &init.family, .ruleset = -1, .listener = -1};

    int status = run(&init);

    family_end(&init.family);
    if (init.job.settings.in_container && status == 0)
        container_linger(init.control);
    return status;
}
