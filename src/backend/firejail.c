/* firejail is set-uid root, so it can make namespaces where a user may not. It gives the server its
 * own processes, IPC, host name, devices and network. It cannot build a file tree for a user, and
 * it reads paths as patterns, so the files are left to init, as under the landlock back end. No
 * path of the user's is among its arguments, and it gets no variable. */
#include <fcntl.h>

#include "backend/backend.h"
#include "backend/in_place.h"
#include "backend/tool_probe.h"
#include "base/cleanup.h"
#include "base/text.h"

static const char *const ALWAYS[] = {
    "--quiet",
    "--noprofile", /* Neither the host's profiles nor the user's are read. */
    /* These two keep root out of reach. With --noroot, a user namespace that belongs to root would
     * hide the server's disk and memory counters from the watchdog. */
    "--caps.drop=all",
    "--nonewprivs",
    "--nogroups",
    "--seccomp=!ptrace,!process_vm_readv", /* For init. The server's own filter refuses both. */
    "--ipc-namespace",
    "--private-dev",
    "--dbus-user=none",
    "--dbus-system=none",
    "--nosound", /* Or it writes PulseAudio's settings into the user's home. */
    /* It would put something else in these places, which may be granted. Landlock guards them. */
    "--keep-var-tmp",
    "--writable-run-user",
    "--writable-var",
    "--writable-var-log",
};

static void add_options(const Plan *plan, StrList *argv)
{
    strlist_add(argv, "firejail"); /* Under any other name it runs the program of that name. */
    for (size_t i = 0; i < ARRAY_LEN(ALWAYS); i++)
        strlist_add(argv, ALWAYS[i]);
    strlist_addf(argv, "--hostname=%s", plan->policy->hostname);
    if (plan->policy->network.mode == NETWORK_NONE)
        strlist_add(argv, "--net=none");
}

/* No "--" comes before the program, since firejail would then run it through the user's shell. */
static int exec_firejail(void *context, int control, Error *err)
{
    const Plan *plan = context;
    AUTO_STRLIST StrList argv = {0};
    char *no_variables[] = {NULL};
    int init = -1;

    if (sandbox_open_init(plan, &init, err) < 0)
        return -1;
    add_options(plan, &argv);
    strlist_addf(&argv, "--keep-fd=%d,%d", init, control);
    strlist_addf(&argv, "/proc/self/fd/%d", init);
    strlist_addf(&argv, "%d", control);
    execve(plan->tool, argv.items, no_variables);
    return error_errno(err, "cannot run %s", plan->tool);
}

static int diagnose(Error *err)
{
    if (strstr(err->message, "keep-fd"))
        return error_mend(err, "install firejail 0.9.72 or later");
    if (strstr(err->message, "it shares the host's"))
        return error_mend(err, "firejail makes no sandbox inside another, such as a container; "
                               "elsewhere, check that it is the real firejail");
    if (err->code == ESTALE) /* It is shown only once a fresh plan has fared no better. */
        return error_mend(err, "firejail hides some folders, such as other users' homes, and keeps "
                               "/etc and /usr read-only: use --isolation landlock for those");
    if (err->code == ECHILD)
        return error_mend(err, "check that 'firejail --noprofile true' works");
    return -1;
}

static int probe(const Plan *plan, Error *err)
{
    AUTO_STRLIST StrList argv = {0};

    add_options(plan, &argv);
    strlist_add(&argv, "--keep-fd=all");
    return tool_probe(plan, &argv, err) < 0 ? diagnose(err) : 0;
}

static int start(const Plan *plan, const Launch *launch, Sandbox *ret, Error *err)
{
    notify_step(&launch->notifier, "starting %s", plan->tool);
    return in_place_spawn(plan, launch, exec_firejail, ret, err) < 0 ? diagnose(err) : 0;
}

const Backend FIREJAIL_BACKEND = {.probe = probe, .start = start};
