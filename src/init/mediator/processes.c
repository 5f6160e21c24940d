/* Calls that act on another process. To the server, one outside its tree does not exist. */
#include <signal.h>
#include <unistd.h>

#include "base/landlock.h"
#include "init/mediator/call.h"

static pid_t own_process(const Call *call)
{
    return (pid_t)call_status(call, "Tgid:", 10);
}

static long kill_many(const Call *call, pid_t whom, int signal)
{
    Family *family = call->mediator->family;
    bool found = whom == -1 ? family_signal(family, 0, own_process(call), signal)
                            : family_signal(family, -whom, 0, signal);

    return found ? 0 : -ESRCH;
}

/* Without Landlock's scopes init sends the signal itself, since a number that it has checked could
 * be another process's by the time that the caller runs again. */
long handle_kill(const Call *call)
{
    pid_t whom = (pid_t)call->args[0];
    int signal = (int)call->args[1];

    if (signal < 0 || signal >= NSIG || whom == INT_MIN)
        return -EINVAL;
    /* As PID 1 does, init ignores it. Servers ask whether their parent lives. */
    if (whom == getpid())
        return 0;
    /* The server has a session of its own, so its groups hold nobody else. */
    if (whom == 0 || call->mediator->settings->landlock_abi >= LANDLOCK_ABI_SCOPES ||
        whom == own_process(call))
        return PASS_ON;
    if (whom < 0)
        return kill_many(call, whom, signal);
    return is_traced_by_us(call, whom) ? result_of(kill(whom, signal)) : -ESRCH;
}

long handle_own_process(const Call *call)
{
    return (pid_t)call->args[0] == own_process(call) ? PASS_ON : -EPERM;
}

long handle_own_thread(const Call *call)
{
    long process =
        proc_field(call->mediator->family->proc_fd, (pid_t)call->args[0], "status", "Tgid:", 10);

    return process > 0 && process == own_process(call) ? PASS_ON : -EPERM;
}

long handle_kin(const Call *call)
{
    return is_traced_by_us(call, (pid_t)call->args[0]) ? PASS_ON : -ESRCH;
}

/* F_SETOWN chooses who is signalled when a descriptor is ready. */
long handle_owner(const Call *call)
{
    return (pid_t)call->args[0] == 0 ? PASS_ON : handle_own_process(call);
}
