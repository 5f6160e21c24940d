/* The two back ends that start init themselves: landlock, and none. */
#include "backend/in_place.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>

#include "backend/backend.h"
#include "backend/stage.h"
#include "base/capabilities.h"
#include "base/cleanup.h"
#include "base/text.h"

static int look_from_host(const Plan *plan, Attachments *view, Error *err)
{
    close_fd(&view->fds[READY_FD_TMP]);
    if (plan->isolation != ISOLATION_FIREJAIL) { /* They would be the host's. */
        close_fd(&view->fds[READY_FD_SHM]);
        close_fd(&view->fds[READY_FD_SYSV_SHM]);
    }
    close_fd(&view->fds[READY_FD_PROC]);
    view->fds[READY_FD_PROC] = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return view->fds[READY_FD_PROC] < 0 ? error_errno(err, "cannot open /proc") : 0;
}

int in_place_spawn(const Plan *plan, const Launch *launch, SandboxExec exec, Sandbox *ret,
                   Error *err)
{
    TempFolders temp = {0};

    if (plan->scratch && temp_folders_make(plan, &temp, err) < 0)
        return -1;
    if (sandbox_spawn(plan, launch, exec, (void *)plan, ret, err) < 0) {
        temp_folders_remove(&temp);
        return -1;
    }
    ret->temp = temp;
    return look_from_host(plan, &ret->view, err);
}

static int drop_privileges(Error *err)
{
    /* Only root can do these two. With no new privileges, nothing depends on them. */
    if (geteuid() == 0) {
        (void)setgroups(0, NULL);
        for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;)
            capability++;
    }
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || capabilities_drop(0) < 0)
        return error_errno(err, "cannot give up privileges");
    return 0;
}

static int change_user(const Plan *plan, Error *err)
{
    if (plan->changes_user && setgroups(0, NULL) < 0)
        return error_errno(err, "cannot drop root's groups");
    return stage_finish(&(Stage){.plan = plan}, err);
}

static int exec_init(void *context, int control, Error *err)
{
    const Plan *plan = context;
    char number[16];
    char *argv[] = {(char *)"mcpcage-init", number, NULL};
    char *no_variables[] = {NULL};
    int init = -1;

    text_format(number, sizeof number, "%d", control);
    if (sandbox_open_init(plan, &init, err) < 0 ||
        (plan->isolation == ISOLATION_NONE ? change_user(plan, err) : drop_privileges(err)) < 0)
        return -1;
    fexecve(init, argv, no_variables);
    return error_errno(err, "cannot run %s", plan->init);
}

static int start(const Plan *plan, const Launch *launch, Sandbox *ret, Error *err)
{
    return in_place_spawn(plan, launch, exec_init, ret, err);
}

const Backend LANDLOCK_BACKEND = {.start = start};
const Backend UNCONFINED_BACKEND = {.start = start};
