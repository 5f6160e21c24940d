#include "backend/tool_probe.h"

#include <fcntl.h>

#include "backend/sandbox.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/process.h"
#include "base/text.h"

enum {
    TIMEOUT_MS = 30000
};

static _Noreturn void run_tool(const Plan *plan, const StrList *argv, int nothing, int output)
{
    char *no_variables[] = {NULL};

    if (setpgid(0, 0) == 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
        dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0)
        execve(plan->tool, argv->items, no_variables);
    _exit(EXIT_REFUSED);
}

int tool_probe(const Plan *plan, StrList *argv, Error *err)
{
    char own[64] = "";
    AUTO_CLOSE int init = -1;
    int ends[2];

    if (sandbox_open_init(plan, &init, err) < 0)
        return -1;

    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (nothing < 0 || readlink("/proc/self/ns/pid", own, sizeof own - 1) < 0 ||
        pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot try %s", plan->tool);
    strlist_addf(argv, "/proc/self/fd/%d", init);
    strlist_add(argv, INIT_TELL_NAMESPACE);

    AUTO_CLOSE int output = ends[0];
    pid_t child = fork();

    if (child == 0)
        run_tool(plan, argv, nothing, ends[1]);
    close_fd(&ends[1]);
    if (child < 0)
        return error_errno(err, "cannot try %s", plan->tool);
    process_reap(child, TIMEOUT_MS);
    sandbox_quote(output, err);
    if (strstr(err->message, own))
        return error_set(err, EPERM, "it shares the host's pid namespace");
    return strstr(err->message, "pid:[") ? 0 : -1;
}
