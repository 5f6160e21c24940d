/* The last steps, in the process that becomes the server. */
#include "init/server.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/fdpass.h"
#include "base/file.h"
#include "base/landlock.h"
#include "init/container.h"

/* Sets the hard limit too, so that the server cannot lift it. It never raises one. */
static int limit_resource(int resource, uint64_t value, Error *err)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) < 0)
        return error_errno(err, "cannot read a resource limit");
    if (value < limit.rlim_max)
        limit.rlim_max = value;
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(resource, &limit) < 0)
        return error_errno(err, "cannot set a resource limit");
    return 0;
}

/* A fork bomb outruns the watchdog. Since Linux 5.14 each user namespace has its own count of
 * tasks; anywhere else this limit would count all of the user's. */
static int limit_tasks(const InitSettings *settings, Error *err)
{
    struct utsname host;

    if (settings->kind != SANDBOX_MOUNTED || settings->in_container ||
        settings->most_tasks == UINT64_MAX || uname(&host) < 0 ||
        strverscmp(host.release, "5.14") < 0)
        return 0;
    return limit_resource(RLIMIT_NPROC, settings->most_tasks + 1, err); /* Init is counted too. */
}

static int apply_limits(const InitSettings *settings, Error *err)
{
    errno = 0;

    int nice = getpriority(PRIO_PROCESS, 0);

    if (errno || (settings->nice > nice && setpriority(PRIO_PROCESS, 0, settings->nice) < 0))
        return error_errno(err, "cannot set the nice value");
    /* A core dump would hand the server's memory, keys and all, to a program on the host. */
    if (limit_resource(RLIMIT_CORE, 0, err) < 0 || limit_resource(RLIMIT_NICE, 0, err) < 0 ||
        limit_resource(RLIMIT_RTPRIO, 0, err) < 0 || limit_tasks(settings, err) < 0)
        return -1;
    return limit_resource(RLIMIT_NOFILE, settings->open_files, err);
}

/* Each time that its table of descriptors must grow, a process with threads waits out an RCU grace
 * period, and Node opens many files at once as it loads. The size outlasts the exec. */
static void widen_descriptor_table(void)
{
    const int last = 1023;
    int copy = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, last);

    close_fd(&copy); /* Under a lower limit this fails, and costs only time. */
}

static int confine(const Job *job, int ruleset, Error *err)
{
    const struct sock_fprog filter = {
        .len = (unsigned short)(job->seccomp_size / sizeof(struct sock_filter)),
        .filter = job->seccomp,
    };
    sigset_t none;

    for (int fd = 0; fd < (int)ARRAY_LEN(job->stdio); fd++)
        if (dup2(job->stdio[fd], fd) < 0)
            return error_errno(err, "cannot connect the server's descriptor %d", fd);
    if (setsid() < 0 || sigemptyset(&none) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        return error_errno(err, "cannot give the server its own session");
    if (chdir(job->settings.cwd) < 0) {
        error_errno(err, "the server cannot start in %s", job->settings.cwd);
        return error_mend(err, "choose a folder that it can enter with --cwd");
    }
    widen_descriptor_table();
    if (apply_limits(&job->settings, err) < 0)
        return -1;
    if (ruleset >= 0 && syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
        return error_errno(err, "cannot apply Landlock");
    if (job->settings.kind == SANDBOX_OPEN)
        return prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0
                   ? error_errno(err, "cannot tie the server to init")
                   : 0;
    /* Last, since the policy may refuse any call above. */
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, 0, 0) < 0)
        return error_errno(err, "cannot apply the seccomp filter");
    return 0;
}

static void explain_exec_failure(const char *executable, InitReport *report)
{
    report->status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    error_errno(&report->error, "cannot run %s in the sandbox", executable);
    error_mend(&report->error, "'mcpcage explain' shows what the server sees; if the program or "
                               "its interpreter is missing there, grant it with --read");
}

typedef struct {
    const Job *job;
    int ruleset;
    char **through_shell;
    InitReport *failure;
    bool has_failed;
    int leash;   /* Where to report a failure, or -1. */
    int control; /* Where GO is still to be read, or -1. */
} Birth;

static bool may_go(Birth *birth)
{
    if (birth->control >= 0 && receive_go(birth->control))
        birth->control = -1;
    return birth->control < 0;
}

/* Unless it has a leash, it shares our memory until it executes, and we stand still meanwhile. */
static int become_server(void *context)
{
    Birth *birth = context;
    const Job *job = birth->job;

    if (confine(job, birth->ruleset, &birth->failure->error) == 0 && may_go(birth)) {
        execve(job->settings.executable, job->argv.items, job->env.items);
        if (errno == ENOEXEC)
            execve(birth->through_shell[0], birth->through_shell, job->env.items);
        explain_exec_failure(job->settings.executable, birth->failure);
        if (job->settings.in_container)
            error_add_mend(&birth->failure->error, CONTAINER_EXEC_MEND);
    }
    birth->has_failed = true;
    if (birth->leash >= 0)
        (void)fd_write_all(birth->leash, birth->failure, sizeof *birth->failure);
    _exit(birth->failure->status);
}

/* As execvp does for a script without a first line. */
static char **shell_command(const Job *job)
{
    char **command = xcalloc(job->argv.count + 2, sizeof(char *));

    command[0] = (char *)"/bin/sh";
    memcpy(command + 1, job->argv.items, job->argv.count * sizeof(char *));
    return command;
}

int server_start_at_go(const Job *job, int ruleset, int control, pid_t *ret, InitReport *failure)
{
    static _Alignas(16) char stack[256 << 10];
    AUTO_FREE char **through_shell = shell_command(job);
    Birth birth = {job, ruleset, through_shell, failure, false, -1, control};
    pid_t server =
        clone(become_server, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &birth);

    if (birth.control >= 0) {
        if (server > 0)
            (void)waitpid(server, NULL, 0);
        return SERVER_NOT_TOLD;
    }
    if (server < 0)
        return error_errno(&failure->error, "cannot start the server");
    *ret = server;
    return birth.has_failed ? -1 : 0;
}

int server_start(const Job *job, int ruleset, pid_t *ret, InitReport *failure)
{
    return server_start_at_go(job, ruleset, -1, ret, failure);
}

/* It makes no mediated call before it executes, since init is not answering yet. */
static _Noreturn void wait_on_leash(const Job *job, const Mediator *mediator, int leash,
                                    InitReport *failure)
{
    Birth birth = {job, -1, shell_command(job), failure, false, leash, -1};
    int listener = -1;
    char go = 0;

    if (syscall(SYS_landlock_restrict_self, mediator->ruleset, 0) < 0)
        error_errno(&failure->error, "cannot apply Landlock");
    else
        (void)mediator_install(mediator, &listener, &failure->error);
    if (fdpass_send(leash, failure, sizeof *failure, &listener, listener >= 0) == 0 &&
        listener >= 0 && read(leash, &go, sizeof go) == sizeof go)
        become_server(&birth);
    _exit(EXIT_REFUSED);
}

int server_prepare(const Job *job, Mediator *mediator, int *ret_leash, InitReport *failure)
{
    Attachments attached = {0};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(&failure->error, "cannot make a socket pair");

    pid_t child = fork();

    if (child < 0)
        return error_errno(&failure->error, "cannot start the server's process");
    close_fd(&ends[child == 0 ? 0 : 1]);
    if (child == 0)
        wait_on_leash(job, mediator, ends[1], failure);
    *ret_leash = ends[0];
    mediator->family->server = child;
    if (fdpass_receive(*ret_leash, failure, sizeof *failure, &attached) != sizeof *failure)
        return error_set(&failure->error, ECHILD, "the server's process died as it was confined");
    if (!attached.count)
        return -1;
    mediator_adopt(mediator, attached.fds[0]);
    return family_trace(child, &failure->error);
}

int server_release(int leash, InitReport *failure)
{
    if (send(leash, "", 1, MSG_NOSIGNAL) != 1)
        return error_errno(&failure->error, "cannot start the server");
    /* The leash closes when the child executes. */
    return read(leash, failure, sizeof *failure) > 0 ? -1 : 0;
}
