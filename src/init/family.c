#include "init/family.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "init/mediator/mediator.h"

enum {
    STOPS_PER_TURN = 64,
    STOP_ROUNDS = 4,
    END_TIMEOUT_MS = 5000
};

int family_begin(Family *family, const InitSettings *settings, Error *err)
{
    char self[16] = "";

    *family = (Family){.proc_fd = -1, .tree.root = getpid(), .most_tasks = settings->most_tasks};
    if (settings->kind == SANDBOX_MOUNTED && !settings->shares_processes)
        return 0;
    family->proc_fd = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (family->proc_fd < 0 || readlinkat(family->proc_fd, "self", self, sizeof self - 1) < 0)
        return error_errno(err, "cannot read /proc");
    if (strtol(self, NULL, 10) != getpid())
        return error_set(err, EPERM, "/proc belongs to another PID namespace");
    if (prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
        return error_errno(err, "cannot become a subreaper");
    return 0;
}

int family_trace(pid_t child, Error *err)
{
    const long options = PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                         PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;

    if (ptrace(PTRACE_SEIZE, child, NULL, options) == 0)
        return 0;
    error_errno(err, "cannot trace the server's processes, which is how they are sure to end");
    return error_mend(err, "allow ptrace in the seccomp profile around mcpcage, and do not run it "
                           "under a debugger that follows children");
}

static size_t signal_listed(Family *family, pid_t group, pid_t spared, int signal)
{
    size_t count = 0;

    (void)process_tree_refresh(&family->tree, family->proc_fd); /* Else the last list serves. */
    for (size_t i = 0; i < family->tree.count; i++) {
        const TreeEntry *entry = &family->tree.items[i];

        if (entry->is_descendant && entry->pid != spared &&
            (!group || getpgid(entry->pid) == group))
            count += kill(entry->pid, signal) == 0;
    }
    return count;
}

bool family_signal(Family *family, pid_t group, pid_t spared, int signal)
{
    if (family->proc_fd < 0)
        return getpid() == 1 && kill(group ? -group : -1, signal) == 0;

    size_t count = signal_listed(family, group, spared, signal);
    size_t before = 0;

    /* One that was forking meanwhile has a child that was not on the list. */
    for (int round = 1;
         (signal == SIGSTOP || signal == SIGKILL) && count > before && round < STOP_ROUNDS;
         round++) {
        before = count;
        count = signal_listed(family, group, spared, signal);
    }
    return count > 0 || before > 0;
}

/* A fork bomb outruns the watchdog. Far above the limit, the tree stands still for its verdict. */
static void count_birth(Family *family)
{
    if (++family->tasks <= family->most_tasks ||
        !process_tree_refresh(&family->tree, family->proc_fd))
        return;
    family->tasks = 0;
    for (size_t i = 0; i < family->tree.count; i++) {
        Kinship kin;

        if (family->tree.items[i].is_descendant &&
            process_kinship(family->proc_fd, family->tree.items[i].pid, &kin))
            family->tasks += (uint64_t)kin.threads;
    }
    if (family->tasks > family->most_tasks)
        family_signal(family, 0, 0, SIGSTOP);
}

/* A signal can cut short a call's wait for the mediator, and programs expect no EINTR from mkdir or
 * kill. So the call is marked to be made again after the handler. On aarch64 the kernel has settled
 * that before a tracer hears of the signal. */
static void keep_call_whole(pid_t thread)
{
#ifdef __x86_64__
    enum {
        RESTART_IF_ASKED = -512,
        RESTART_ALWAYS = -513
    };
    struct user_regs_struct registers;

    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) < 0 ||
        (long)registers.rax != RESTART_IF_ASKED || !mediator_delays((long)registers.orig_rax))
        return;
    registers.rax = (unsigned long)RESTART_ALWAYS;
    (void)ptrace(PTRACE_SETREGS, thread, NULL, &registers);
#else
    (void)thread;
#endif
}

/* The kernel closes a process to its own user once it executes a file that it cannot read. The
 * watchdog would not find the memory that it holds, nor the mediator its arguments. */
static void end_if_closed(const Family *family, pid_t process)
{
    char link[32];
    char first = 0;

    text_format(link, sizeof link, "%d/root", process);
    if (readlinkat(family->proc_fd, link, &first, sizeof first) < 0)
        (void)kill(process, SIGKILL);
}

/* Each of these fails only for a tracee that has been killed meanwhile. */
static void resume(Family *family, pid_t thread, int status)
{
    int event = status >> 16;
    long signal = WSTOPSIG(status);

    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
        (void)ptrace(PTRACE_LISTEN, thread, NULL,
                     NULL); /* Stopped until SIGCONT, as if untraced. */
        return;
    }
    if (!event)
        keep_call_whole(thread);
    else if (event == PTRACE_EVENT_EXEC)
        end_if_closed(family, thread);
    else if (event != PTRACE_EVENT_STOP)
        count_birth(family);
    (void)ptrace(PTRACE_CONT, thread, NULL, event ? 0 : signal);
}

Tended family_tend(Family *family, int *ret_status)
{
    for (int turn = 0; turn < STOPS_PER_TURN; turn++) {
        pid_t child = waitpid(-1, ret_status, WNOHANG | __WALL);

        if (child <= 0)
            return TENDED_ALL;
        if (WIFSTOPPED(*ret_status))
            resume(family, child, *ret_status);
        else if (child == family->server)
            return TENDED_SERVER_ENDED;
    }
    return TENDED_SOME;
}

void family_end(Family *family)
{
    const uint64_t deadline = clock_now_ms() + END_TIMEOUT_MS;
    const struct timespec a_while = {.tv_nsec = 20 * 1000 * 1000};
    sigset_t children;

    if (family->proc_fd < 0 || sigemptyset(&children) < 0 || sigaddset(&children, SIGCHLD) < 0)
        return;
    while (clock_now_ms() < deadline) {
        pid_t child = waitpid(-1, NULL, WNOHANG | __WALL);

        if (child < 0)
            return;
        if (child > 0)
            continue;
        family_signal(family, 0, 0, SIGKILL);
        (void)sigtimedwait(&children, NULL, &a_while);
    }
}
