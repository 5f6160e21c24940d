/* No parent-death signal is used. bubblewrap's child waits for a word from its parent, so killing
 * the parent at the wrong moment would leave the child for ever. Left alone, it always gets as far
 * as init, which finds the control socket closed and exits. */
#include "backend/sandbox.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "backend/instructions.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

/* Generous, for a loaded machine or a slow network file system. They only bound a hang. */
enum {
    ANSWER_TIMEOUT_MS = 60000,
    END_TIMEOUT_MS = 10000
};

/* Init can only lower these, so what takes privilege is done here. */
static int raise_limits(const LimitsPolicy *limits, Error *err)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) < 0)
        return error_errno(err, "cannot read the limit on open files");
    if (limits->open_files != UNLIMITED && limits->open_files > files.rlim_max) {
        struct rlimit raised = {limits->open_files, limits->open_files};

        if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
            return 0;
    }
    files.rlim_cur = files.rlim_max; /* The back end may need many. */
    if (setrlimit(RLIMIT_NOFILE, &files) < 0)
        return error_errno(err, "cannot raise the limit on open files");
    return 0;
}

static int prepare_child(const Plan *plan, const Launch *launch, int control, int diagnostics,
                         Error *err)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    /* In a group of its own, so that signals from a terminal reach the server only through the
     * supervisor. */
    if (nothing < 0 || setpgid(0, 0) < 0 || process_reset_signals() < 0 ||
        dup2(nothing, STDIN_FILENO) < 0 || dup2(diagnostics, STDOUT_FILENO) < 0 ||
        dup2(diagnostics, STDERR_FILENO) < 0 || fcntl(control, F_SETFD, 0) < 0)
        return error_errno(err, "cannot prepare the sandbox's process");
    if (launch->in_child(launch->context, err) < 0)
        return -1;
    return raise_limits(&plan->policy->limits, err);
}

/* Returns 1 for a report, 0 where init is gone, and -1 on failure. */
static int receive_report(const Sandbox *sandbox, InitReport *report, Attachments *attached,
                          Error *err)
{
    struct pollfd control = {.fd = sandbox->control, .events = POLLIN};
    int ready = TEMP_FAILURE_RETRY(poll(&control, 1, ANSWER_TIMEOUT_MS));

    if (ready == 0)
        return error_set(err, ETIMEDOUT, "the sandbox did not come up within %s",
                         duration_text(ANSWER_TIMEOUT_MS).text);

    ssize_t size =
        ready < 0 ? -1 : fdpass_receive(sandbox->control, report, sizeof *report, attached);

    /* A peer that left something unread shows as one reset, ahead of what it had sent. */
    if (size < 0 && errno == ECONNRESET)
        size = fdpass_receive(sandbox->control, report, sizeof *report, attached);
    if (size < 0)
        return error_errno(err, "cannot hear from the sandbox");
    report->error.message[sizeof report->error.message - 1] = '\0';
    report->error.mend[sizeof report->error.mend - 1] = '\0';
    return size == sizeof *report;
}

int sandbox_quote(int diagnostics, Error *err)
{
    struct pollfd readable = {.fd = diagnostics, .events = POLLIN};
    char text[sizeof err->message / 2] = "";
    ssize_t size = poll(&readable, 1, 0) > 0 ? read(diagnostics, text, sizeof text - 1) : 0;

    while (size > 0 && text[size - 1] == '\n')
        text[--size] = '\0';
    for (char *newline = text; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    return error_set(err, ECHILD, "%s", size > 0 ? text : "it ended without a word");
}

static int await_ready(Sandbox *sandbox, int diagnostics, Error *err)
{
    InitReport report = {0};
    int heard = receive_report(sandbox, &report, &sandbox->view, err);

    if (heard < 0)
        return -1;
    if (heard && report.kind == INIT_READY && sandbox->view.count >= READY_FD_COUNT) {
        sandbox->init = sandbox->view.sender;
        return 0;
    }
    if (heard && report.kind == INIT_FAILED) {
        *err = report.error;
        return -1;
    }
    sandbox_end(sandbox); /* So that all it had to say is in the pipe. */
    return sandbox_quote(diagnostics, err);
}

int sandbox_instruct(const Plan *plan, const Launch *launch, int diagnostics, Sandbox *sandbox,
                     Error *err)
{
    /* Where the child has failed already, its report says more than our broken pipe. */
    if (instructions_send(plan, launch->stdio, sandbox->control, err) < 0 && err->code != EPIPE &&
        err->code != ECONNRESET)
        return -1;
    return launch->meanwhile(launch->context, err) < 0 ? -1
                                                       : await_ready(sandbox, diagnostics, err);
}

int sandbox_spawn(const Plan *plan, const Launch *launch, SandboxExec exec, void *context,
                  Sandbox *ret, Error *err)
{
    __attribute__((cleanup(sandbox_end))) Sandbox sandbox = SANDBOX_NONE;
    const int yes = 1;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a control socket");
    sandbox.control = ends[0];

    AUTO_CLOSE int init_end = ends[1];

    if (setsockopt(sandbox.control, SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes) < 0 ||
        pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot make a control socket");

    AUTO_CLOSE int diagnostics = ends[0];
    AUTO_CLOSE int diagnostics_end = ends[1];
    pid_t child = launch->fork(launch->context);

    if (child < 0)
        return error_errno(err, "cannot start the sandbox's process");
    if (child == 0) {
        InitReport failure = {.kind = INIT_FAILED, .status = EXIT_REFUSED};

        close_fd(&sandbox.control);
        if (prepare_child(plan, launch, init_end, diagnostics_end, &failure.error) == 0)
            exec(context, init_end, &failure.error);
        (void)fdpass_send(init_end, &failure, sizeof failure, NULL, 0);
        _exit(EXIT_REFUSED);
    }
    sandbox.monitor = child;
    close_fd(&init_end);
    close_fd(&diagnostics_end);
    if (sandbox_instruct(plan, launch, diagnostics, &sandbox, err) < 0)
        return -1;
    *ret = sandbox;
    sandbox = SANDBOX_NONE;
    return 0;
}

int sandbox_open_init(const Plan *plan, int *ret_fd, Error *err)
{
    AUTO_CLOSE int init = open_no_links(AT_FDCWD, plan->init, O_PATH, 0);

    if (init < 0 || fcntl(init, F_SETFD, 0) < 0)
        return error_errno(err, "cannot open %s", plan->init);
    *ret_fd = take_fd(&init);
    return 0;
}

void sandbox_go(const Sandbox *sandbox)
{
    (void)sandbox_signal(sandbox, INIT_GO, 0); /* If init has died, the wait for it says so. */
}

int sandbox_await_start(const Sandbox *sandbox, int *ret_status, Error *err)
{
    __attribute__((cleanup(attachments_close))) Attachments attached = {0};
    InitReport report = {0};
    int heard = receive_report(sandbox, &report, &attached, err);

    if (heard > 0 && report.kind == INIT_STARTED)
        return 0;
    *ret_status = heard > 0 ? report.status : EXIT_REFUSED;
    if (heard > 0)
        *err = report.error;
    return heard ? -1 : error_set(err, ECHILD, "the sandbox died before the server could start");
}

bool sandbox_signal(const Sandbox *sandbox, InitOrderKind whom, int signal)
{
    const InitOrder order = {.kind = whom, .signal = signal};

    return sandbox->control >= 0 && send(sandbox->control, &order, sizeof order,
                                         MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof order;
}

bool sandbox_ends_within(const Sandbox *sandbox, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = sandbox->control, .events = POLLIN}, 1, timeout_ms) > 0;
}

int sandbox_read_exit(const Sandbox *sandbox)
{
    __attribute__((cleanup(attachments_close))) Attachments attached = {0};
    InitReport report = {0};
    Error ignored;

    if (receive_report(sandbox, &report, &attached, &ignored) > 0 && report.kind == INIT_EXITED)
        return report.status;
    return W_EXITCODE(0, SIGKILL);
}

void sandbox_end(Sandbox *sandbox)
{
    close_fd(&sandbox->control);
    attachments_close(&sandbox->view);
    /* The monitor exits once init has, and init once its tree is gone. */
    if (sandbox->monitor)
        process_reap(sandbox->monitor, END_TIMEOUT_MS);
    sandbox->monitor = 0;
    if (sandbox->warden && sandbox->init_fd >= 0) {
        (void)poll(&(struct pollfd){.fd = sandbox->init_fd, .events = POLLIN}, 1, END_TIMEOUT_MS);
        close_fd(&sandbox->init_fd);
    }
    temp_folders_remove(&sandbox->temp);
}
