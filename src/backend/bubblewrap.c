#include <fcntl.h>

#include "backend/backend.h"
#include "backend/bubblewrap_args.h"
#include "backend/tool_probe.h"
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "plan/remedy.h"

static bool setting_is(const char *path, const char *value)
{
    AUTO_FREE char *text = NULL;
    Error ignored;

    return file_read(AT_FDCWD, path, 64, &text, NULL, &ignored) == 0 && text_equal(text, value);
}

static int check(const Plan *plan, Error *err)
{
    if (setting_is("/proc/sys/user/max_user_namespaces", "0\n")) {
        error_set(err, EPERM,
                  "this host has user namespaces switched off, and bubblewrap needs them");
        return remedy_namespaces(err, NULL, err->message);
    }
    (void)plan; /* bubblewrap can enforce every plan. */
    return 0;
}

static int exec_bwrap(void *context, int control, Error *err)
{
    Stage *stage = context;
    AUTO_STRLIST StrList options = {0};
    AUTO_STRLIST StrList argv = {0};
    char *no_variables[] = {NULL};
    int options_fd = -1;
    size_t size = 0;

    /* By descriptor, which saves a mount. The server gets no way to the file: init closes this, and
     * being non-dumpable keeps /proc/1/exe shut. */
    AUTO_CLOSE int init = -1;

    if (sandbox_open_init(stage->plan, &init, err) < 0)
        return -1;
    if (stage_begin(stage, err) < 0 || bubblewrap_args(stage, &options, err) < 0)
        return -1;

    /* The options go through a file, since they list the user's paths, and can be very many. */
    AUTO_FREE char *packed = strlist_pack(&options, &size);

    if (memory_file(packed, size, &options_fd, err) < 0 || stage_finish(stage, err) < 0)
        return -1;
    strlist_add(&argv, "bwrap");
    strlist_add(&argv, "--args");
    strlist_addf(&argv, "%d", options_fd);
    strlist_add(&argv, "--");
    strlist_addf(&argv, "/proc/self/fd/%d", init);
    strlist_addf(&argv, "%d", control);
    if (fcntl(options_fd, F_SETFD, 0) == 0)
        execve(stage->plan->tool, argv.items, no_variables);
    return error_errno(err, "cannot run %s", stage->plan->tool);
}

static int diagnose(Error *err)
{
    if (strstr(err->message, "Permission denied"))
        error_mend(err, "the server's user must be able to enter each granted folder; root can "
                        "choose that user with --user");
    else
        error_mend(err, "check that bwrap is the real bubblewrap, and that 'bwrap --unshare-all "
                        "--ro-bind / / true' works");
    if (strstr(err->message, "No such file"))
        err->code = ESTALE;
    return remedy_namespaces(err, NULL, err->message);
}

static int probe(const Plan *plan, Error *err)
{
    AUTO_STRLIST StrList argv = {0};

    strlist_split(&argv, "bwrap --unshare-user --unshare-pid --ro-bind / / --proc /proc", " ");
    /* bubblewrap's own PID 1 would outlive the probe, and make our cgroup look shared. */
    strlist_add(&argv, "--as-pid-1");
    if (plan->policy->network.mode != NETWORK_FULL)
        strlist_add(&argv, "--unshare-net");
    return tool_probe(plan, &argv, err) < 0 ? diagnose(err) : 0;
}

static int start(const Plan *plan, const Launch *launch, Sandbox *ret, Error *err)
{
    Stage stage = {.plan = plan};

    notify_step(&launch->notifier, "starting %s with %zu mounts", plan->tool, plan->mounts.count);
    if (sandbox_spawn(plan, launch, exec_bwrap, &stage, ret, err) == 0)
        return 0;
    if (err->code != ECHILD)
        return -1;
    /* Trying is cheaper than asking each bubblewrap for its version first. */
    if (!strcasestr(err->message, "option") && !strstr(err->message, "--"))
        return diagnose(err);
    notify_step(&launch->notifier, "this bubblewrap is old (%s), so mcpcage mounts /tmp itself",
                err->message);
    stage.makes_tmpfs = true;
    if (sandbox_spawn(plan, launch, exec_bwrap, &stage, ret, err) == 0)
        return 0;
    return err->code == ECHILD ? diagnose(err) : -1;
}

const Backend BUBBLEWRAP_BACKEND = {.check = check, .probe = probe, .start = start};
