#include "limits/cgroup/cgroups.h"

#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "limits/cgroup/delegation.h"
#include "limits/cgroup/folder.h"
#include "limits/cgroup/scope.h"

struct Cgroups {
    CgroupFolder *v1[CONTROLLER_COUNT]; /* Of controllers mounted together, the first has it. */
    CgroupFolder *v2;
    const CgroupFolder *by_controller[CONTROLLER_COUNT];
    CgroupFolder borrowed[CONTROLLER_COUNT];
    Delegation delegation;
    bool in_scope;
    bool born_in_v2;
};

Cgroups *cgroups_new(void)
{
    return xcalloc(1, sizeof(Cgroups));
}

void cgroups_sweep(const OwnCgroups *own, const char *name)
{
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        if (own->v1[each])
            cgroup_folder_sweep(own->v1[each], name);
    if (own->v2)
        cgroup_folder_sweep(own->v2, name);
}

static int make_v1(Cgroups *cgroups, const OwnCgroups *own, Controller controller, const char *name,
                   Error *err)
{
    for (Controller earlier = 0; earlier < controller; earlier++) {
        if (cgroups->v1[earlier] && text_equal(own->v1[earlier], own->v1[controller])) {
            cgroups->by_controller[controller] = cgroups->v1[earlier];
            return 0;
        }
    }
    if (cgroup_folder_make(own->v1[controller], name, &cgroups->v1[controller], err) < 0)
        return -1;
    cgroups->by_controller[controller] = cgroups->v1[controller];
    return 0;
}

static int make_v2(Cgroups *cgroups, const char *parent, const bool needed[CONTROLLER_COUNT],
                   const char *name, Error *err)
{
    if (delegation_begin(parent, needed, &cgroups->delegation, err) < 0 ||
        cgroup_folder_make(parent, name, &cgroups->v2, err) < 0)
        return -1;
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        if (needed[each])
            cgroups->by_controller[each] = cgroups->v2;
    return 0;
}

static int make_in_scope(Cgroups *cgroups, const bool needed[CONTROLLER_COUNT], const char *name,
                         Error *err)
{
    AUTO_FREE char *scope = NULL;
    Offer given = {0};
    bool usable[CONTROLLER_COUNT];

    if (scope_join(name, &scope, err) < 0)
        return -1;
    cgroups->in_scope = true;
    offer_add_v2(&given, scope, MEANS_SYSTEMD);
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        usable[each] = needed[each] && given.controllers[each] == MEANS_SYSTEMD;
    if (make_v2(cgroups, scope, usable, name, err) < 0)
        return -1;
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        if (needed[each] && !usable[each])
            return error_set(err, ENOENT, "systemd's scope lacks the %s controller",
                             controller_name(each));
    return 0;
}

int cgroups_make(Cgroups *cgroups, const OwnCgroups *own, Means means, Offer *offer,
                 const bool wanted[CONTROLLER_COUNT], const char *name, Error *err)
{
    bool needed[CONTROLLER_COUNT];
    bool any = false;
    int result = 0;

    for (Controller each = 0; each < CONTROLLER_COUNT; each++) {
        needed[each] = wanted[each] && offer->controllers[each] == means;
        any = any || needed[each];
    }
    if (!any)
        return 0;
    if (means == MEANS_CGROUP_V1) {
        for (Controller each = 0; each < CONTROLLER_COUNT; each++)
            if (needed[each] && make_v1(cgroups, own, each, name, err) < 0)
                result = -1;
    } else if (means == MEANS_SYSTEMD) {
        result = make_in_scope(cgroups, needed, name, err);
    } else {
        result = make_v2(cgroups, own->v2, needed, name, err);
    }
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        if (needed[each] && !cgroups->by_controller[each])
            offer->controllers[each] = MEANS_NONE;
    return result;
}

void cgroups_borrow(Cgroups *cgroups, Controller controller, int fd)
{
    cgroups->borrowed[controller].fd = fd;
    cgroups->by_controller[controller] = &cgroups->borrowed[controller];
}

int cgroups_folder(const Cgroups *cgroups, Controller controller)
{
    return cgroups->by_controller[controller] ? cgroups->by_controller[controller]->fd : -1;
}

pid_t cgroups_fork(Cgroups *cgroups)
{
    if (cgroups->v2) {
        struct clone_args args = {
            .flags = CLONE_INTO_CGROUP,
            .exit_signal = SIGCHLD,
            .cgroup = (uint64_t)cgroups->v2->fd,
        };
        pid_t pid = (pid_t)syscall(SYS_clone3, &args, sizeof args);

        /* Container engines refuse clone3, since a seccomp filter cannot read its flags. */
        cgroups->born_in_v2 = pid >= 0;
        if (pid >= 0)
            return pid;
    }
    return fork();
}

int cgroups_enter(const Cgroups *cgroups, Error *err)
{
    if (cgroups->v2 && !cgroups->born_in_v2 &&
        file_write_existing(cgroups->v2->fd, "cgroup.procs", "0", err) < 0)
        return -1;
    /* A thread that moves only itself skips a global lock that takes milliseconds to get. */
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        if (cgroups->v1[each] && file_write_existing(cgroups->v1[each]->fd, "tasks", "0", err) < 0)
            return -1;
    return 0;
}

static void keep_folder(Steward *steward, const CgroupFolder *folder)
{
    if (!folder)
        return;
    steward_keep(steward, folder->parent_fd);
    steward_keep(steward, folder->fd);
}

void cgroups_enlist(const Cgroups *cgroups, Steward *steward)
{
    for (Controller each = 0; each < CONTROLLER_COUNT; each++) {
        steward_keep(steward, cgroups_folder(cgroups, each));
        keep_folder(steward, cgroups->v1[each]);
    }
    keep_folder(steward, cgroups->v2);
    keep_folder(steward, cgroups->delegation.leaf);
}

void cgroups_remove(Cgroups *cgroups)
{
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        if (cgroups->v1[each])
            cgroup_folder_remove(cgroups->v1[each]);
    /* Taking the controllers back would lift the limits of a tree that is still there, and the
     * supervisor that asks for this may have been subverted. */
    if (cgroups->v2 && !cgroup_folder_remove(cgroups->v2))
        return;
    if (!cgroups->in_scope)
        delegation_end(&cgroups->delegation);
}

void cgroups_free(Cgroups *cgroups)
{
    if (!cgroups)
        return;
    for (Controller each = 0; each < CONTROLLER_COUNT; each++) {
        if (cgroups->by_controller[each] == &cgroups->borrowed[each])
            close_fd(&cgroups->borrowed[each].fd);
        cgroup_folder_free(cgroups->v1[each]);
    }
    cgroup_folder_free(cgroups->v2);
    delegation_abandon(&cgroups->delegation);
    free(cgroups);
}
