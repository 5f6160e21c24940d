/* The last steps, in the process that becomes the server. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/landlock.h"
#include "init/init.h"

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

static int apply_limits(const InitSettings *settings, Error *err)
{
    errno = 0;

    int nice = getpriority(PRIO_PROCESS, 0);

    if (errno || (settings->nice > nice && setpriority(PRIO_PROCESS, 0, settings->nice) < 0))
        return error_errno(err, "cannot set the nice value");
    /* A core dump would hand the server's memory, keys and all, to a program on the host. */
    if (limit_resource(RLIMIT_CORE, 0, err) < 0 || limit_resource(RLIMIT_NICE, 0, err) < 0 ||
        limit_resource(RLIMIT_RTPRIO, 0, err) < 0)
        return -1;
    return limit_resource(RLIMIT_NOFILE, settings->open_files, err);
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
    if (apply_limits(&job->settings, err) < 0)
        return -1;
    if (ruleset >= 0 && syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
        return error_errno(err, "cannot apply Landlock");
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
} Birth;

/* It shares our memory until it executes, and we stand still meanwhile. */
static int become_server(void *context)
{
    Birth *birth = context;
    const Job *job = birth->job;

    if (confine(job, birth->ruleset, &birth->failure->error) == 0) {
        execve(job->settings.executable, job->argv.items, job->env.items);
        if (errno == ENOEXEC)
            execve(birth->through_shell[0], birth->through_shell, job->env.items);
        explain_exec_failure(job->settings.executable, birth->failure);
    }
    birth->has_failed = true;
    _exit(birth->failure->status);
}

int server_start(const Job *job, int ruleset, pid_t *ret, InitReport *failure)
{
    static _Alignas(16) char stack[256 << 10];
    AUTO_FREE char **through_shell = xcalloc(job->argv.count + 2, sizeof(char *));
    Birth birth = {job, ruleset, through_shell, failure, false};

    /* As execvp does for a script without a first line. */
    through_shell[0] = (char *)"/bin/sh";
    memcpy(through_shell + 1, job->argv.items, job->argv.count * sizeof(char *));
    *failure = (InitReport){.kind = INIT_FAILED, .status = EXIT_REFUSED};

    pid_t server =
        clone(become_server, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &birth);

    if (server < 0)
        return error_errno(&failure->error, "cannot start the server");
    *ret = server;
    return birth.has_failed ? -1 : 0;
}
