/* The kernel's further walls: seccomp, and as much of Landlock as this kernel has. */
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/landlock.h"
#include "plan/container.h"
#include "plan/planner.h"
#include "plan/remedy.h"

static void require_landlock(Plan *plan, int cause)
{
    Error why;

    error_set(&why, ENOTSUP, "it needs Landlock 2 to guard the files, and this host has %s",
              cause ? "no Landlock" : "only version 1");
    remedy_landlock(&why, NULL, cause, "5.19");
    plan_obstruct(plan, &why);
}

static void plan_landlock(Plan *plan)
{
    int offered = (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_ASK_VERSION);
    int cause = offered < 0 ? errno : 0;

    /* Version 1 forbids every move of a file between folders, which breaks ordinary servers. */
    plan->landlock_abi = offered >= LANDLOCK_ABI_REFER ? offered : 0;
    if (offered < LANDLOCK_ABI_UNIX_PATHS && plan->policy->network.mode == NETWORK_PARTIAL)
        plan_remark(plan, REMARK_NOTE,
                    "the process that looks names up for the server is not kept from %s",
                    offered <= 0 ? "your files and unix sockets: that needs Landlock"
                                 : "your unix sockets: that needs Landlock 9 (Linux 7.1)");
    if (!plan_has_own_tree(plan)) {
        if (!plan->landlock_abi)
            require_landlock(plan, cause);
        return; /* There, init makes up for what an older version lacks. */
    }
    if (!plan->landlock_abi)
        plan_remark(
            plan, REMARK_NOTE,
            "Landlock is not used, so the mounts alone guard the files: it needs Linux 5.19 "
            "or later with Landlock switched on");
    if (plan->landlock_abi < LANDLOCK_ABI_SCOPES && plan->policy->network.mode == NETWORK_FULL &&
        !container_has_own_network(plan))
        plan->gaps.has[GAP_ABSTRACT_SOCKETS] = true;
    if (plan->gaps.has[GAP_ABSTRACT_SOCKETS])
        plan_remark(plan, REMARK_NOTE,
                    "the host's abstract unix sockets are not blocked: in network mode full that "
                    "needs Landlock 6 (Linux 6.12); --net none and --allow-host do block them");
    plan->gaps.has[GAP_GRANTED_SOCKETS] = plan->landlock_abi < LANDLOCK_ABI_UNIX_PATHS;
    if (plan->gaps.has[GAP_GRANTED_SOCKETS] &&
        plan->policy->filesystem.read.count + plan->policy->filesystem.write.count)
        plan_remark(plan, REMARK_NOTE,
                    "unix sockets inside granted folders are not blocked: that needs Landlock 9 "
                    "(Linux 7.1)");
}

int plan_walls(Planner *planner, Error *err)
{
    const SeccompPolicy *policy = &planner->policy->seccomp;
    Plan *plan = planner->plan;
    AUTO_FREE char *profile = NULL;

    plan_landlock(plan);
    if (policy->profile && planner_read(planner, policy->profile, &profile, NULL, err) < 0)
        return error_wrap(err, "cannot use the seccomp profile");
    if (seccomp_filter_make(policy, profile, &plan->seccomp, err) < 0)
        return err->code == ELIBACC ? remedy_install(err, NULL, NEED_LIBSECCOMP) : -1;
    for (size_t i = 0; i < plan->seccomp.warnings.count; i++)
        plan_remark(plan, REMARK_WARNING, "%s", plan->seccomp.warnings.items[i]);
    return 0;
}
