/* What filesystem.fuse adds to a plan. libfuse opens /dev/fuse, is refused its mount, and then runs
 * fusermount3. So inside, /dev/fuse is a mere link to /dev/null, and fusermount3 is a stand-in that
 * asks the mounter (backend/mounter.h). */
#include "plan/fuse.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/fuse_protocol.h"
#include "plan/planner.h"
#include "plan/remedy.h"
#include "plan/system.h"

#define STAND_IN_FOLDER "/mcp-fuse/bin"

enum {
    SOCKET_FOLDER_SIZE = 4096
};

/* Libraries try the place that they were built with before they search PATH. */
static const char *const USUAL_PLACES[] = {
    "/usr/bin/fusermount3", "/usr/bin/fusermount",        "/bin/fusermount3",
    "/bin/fusermount",      "/usr/local/bin/fusermount3", "/usr/local/bin/fusermount",
};

int fuse_check_device(Error *err)
{
    AUTO_CLOSE int fd = open("/dev/fuse", O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    Platform platform;

    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISCHR(status.st_mode))
        return 0;
    if (fd >= 0)
        errno = ENODEV;
    error_fill_errno(err, "filesystem.fuse needs /dev/fuse, which cannot be opened");
    if (err->code == EACCES)
        return remedy_run(err, NULL, "open it to every user, as distributions do", "%s",
                          "sudo chmod 666 /dev/fuse");
    platform_find(&platform);
    if (platform.container != CONTAINER_NONE)
        return error_mend(err, "start this container with --device /dev/fuse");
    return remedy_run(err, &platform, "load the kernel's module", "%s", "sudo modprobe fuse");
}

static int add_stand_ins(Planner *planner, Error *err)
{
    AUTO_RESOLVED Resolved init = {0};

    if (resolve_trusted(planner->territory, planner->plan->init, &init, err) < 0)
        return -1;

    Mount mount = mount_of(&init, ROLE_PROGRAM, "the stand-in for fusermount3");

    mount.target = (char *)STAND_IN_FOLDER "/fusermount3";
    mounts_put(planner->mounts, &mount);
    mounts_put(planner->mounts, &(Mount){.kind = MOUNT_LINK,
                                         .role = ROLE_PROGRAM,
                                         .target = (char *)STAND_IN_FOLDER "/fusermount",
                                         .source = (char *)"fusermount3"});
    for (size_t i = 0; i < ARRAY_LEN(USUAL_PLACES); i++) {
        AUTO_RESOLVED Resolved hosts = {0};

        if (resolve_path(planner->territory, USUAL_PLACES[i], &hosts, err) < 0)
            return -1;
        if (!hosts.exists || !S_ISREG(hosts.status.st_mode) || !system_covers(hosts.real) ||
            !mounts_show_in_place(planner->mounts, hosts.real))
            continue;
        mount.target = hosts.real;
        mounts_put(planner->mounts, &mount);
    }
    variables_lead_path(&planner->plan->env, STAND_IN_FOLDER);
    return 0;
}

int plan_fuse(Planner *planner, Error *err)
{
    Plan *plan = planner->plan;
    Error obstacle;

    if (!plan->policy->filesystem.fuse || plan->isolation == ISOLATION_NONE)
        return 0;
    if (plan->isolation != ISOLATION_BUBBLEWRAP) {
        error_fill(&obstacle, ENOTSUP, "it cannot keep a FUSE mount inside (filesystem.fuse)");
        error_add_mend(&obstacle, "use --isolation bubblewrap, or leave out --fuse");
        plan_obstruct(plan, &obstacle);
        return 0;
    }
    if (fuse_check_device(err) < 0 || add_stand_ins(planner, err) < 0)
        return -1;
    /* The mounter makes it read-only once its socket is there. */
    mounts_put(planner->mounts, &(Mount){.kind = MOUNT_TMPFS,
                                         .role = ROLE_PRIVATE,
                                         .target = (char *)FUSE_SOCKET_FOLDER,
                                         .why = (char *)"holds the socket that takes FUSE mounts",
                                         .is_folder = true,
                                         .writable = true,
                                         .opens_sockets = true,
                                         .size = SOCKET_FOLDER_SIZE});
    plan_remark(plan, REMARK_NOTE,
                "the server may mount FUSE file systems in /tmp and in its own home and workspace; "
                "only it sees them");
    return 0;
}
