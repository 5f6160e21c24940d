/* How far the back ends without a file tree of their own reach: what they must refuse, and what
 * they leave unenforced and say so. */
#include <ctype.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "plan/planner.h"
#include "plan/remedy.h"
#include "policy/isolation.h"
#include "policy/load.h"

static void refuse_option(Plan *plan, const char *key, const char *what, const char *mend)
{
    Error why;

    error_set(&why, ENOTSUP, "it cannot %s (%s)", what, policy_origin(plan->policy, key));
    error_mend(&why, "that needs bubblewrap; or %s", mend);
    plan_obstruct(plan, &why);
}

static void refuse_options(Plan *plan)
{
    const Policy *policy = plan->policy;

    if (policy->network.mode == NETWORK_PARTIAL)
        refuse_option(plan, "network.mode", "enforce host rules", "choose --net none or full");
    if (policy->network.publish.count)
        refuse_option(plan, "network.publish", "publish a port", "choose --net full instead");
    if (policy->bind_low_ports)
        refuse_option(plan, "capabilities", "add a capability", "use a port above 1023");
    if (plan->changes_user)
        refuse_option(plan, "user", "run a server as another user", "start mcpcage as that user");
}

static void require_tracing(Plan *plan)
{
    AUTO_FREE char *scope = NULL;
    Error why;

    if (file_read(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", 16, &scope, NULL, &why) < 0 ||
        scope[0] < '2')
        return;
    error_set(&why, EPERM, "it traces the server's processes, and Yama's ptrace_scope is %c",
              scope[0]);
    remedy_run(&why, NULL, "let programs trace their own children", "%s",
               "sudo sysctl kernel.yama.ptrace_scope=1");
    plan_obstruct(plan, &why);
}

/* Whether the last part of `path` answers to another spelling too. */
static bool folds_case(const char *path)
{
    AUTO_FREE char *other = xstrdup(path);
    struct stat named;
    struct stat respelt;

    for (char *at = strrchr(other, '/'); at && *at; at++)
        *at = (char)(islower((unsigned char)*at) ? toupper((unsigned char)*at)
                                                 : tolower((unsigned char)*at));
    return !text_equal(other, path) && lstat(other, &respelt) == 0 && lstat(path, &named) == 0 &&
           named.st_dev == respelt.st_dev && named.st_ino == respelt.st_ino;
}

/* Here a guard goes by its path's spelling, which .GIT/hooks would get around. */
static void require_exact_names(Plan *plan, const Mount *guard)
{
    const Mount *holder = mounts_holder(&plan->mounts, guard->target);
    AUTO_FREE char *path = xstrdup(guard->target);
    Error why;

    if (!mount_is_host_bind(holder) || (guard->kind != MOUNT_MASK && !holder->writable))
        return;
    for (; strlen(path) > strlen(holder->target); *strrchr(path, '/') = '\0') {
        if (!folds_case(path))
            continue;
        error_set(&why, ENOTSUP, "it cannot guard %s, on a file system that ignores case",
                  guard->target);
        error_mend(&why, "that needs bubblewrap; or grant folders that do not hold it");
        plan_obstruct(plan, &why);
        return;
    }
}

static void warn_unconfined(Plan *plan)
{
    const Policy *policy = plan->policy;

    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        plan->gaps.has[gap] = true;
    plan_remark(plan, REMARK_UNSAFE,
                "running UNCONFINED, with no sandbox: isolation is none (%s). The rules on files, "
                "network, sockets, system calls and host name are not in force; only limits, "
                "timeouts, tool rules and the choice of variables are",
                policy_origin(policy, "isolation.type"));
}

/* We cannot cap a folder, but TMPDIR may name one that is small enough, as in an export. */
static bool has_capped_tmp(const Plan *plan)
{
    const Variable *folder = variables_find(&plan->env, "TMPDIR");
    uint64_t cap = plan->policy->filesystem.tmp_size;
    struct statfs status;

    if (cap == UNLIMITED)
        return true;
    /* A size is rounded up to whole blocks, and none means no limit. */
    return folder && folder->value[0] == '/' && statfs(folder->value, &status) == 0 &&
           status.f_type == TMPFS_MAGIC && status.f_blocks > 0 &&
           (status.f_blocks - 1) * (uint64_t)status.f_bsize < cap;
}

static void warn_of_gaps(Plan *plan)
{
    AUTO_STRLIST StrList texts = {0};

    plan->gaps.has[GAP_METADATA] = plan->gaps.has[GAP_IDENTITY] = true;
    plan->gaps.has[GAP_TMP_SIZE] = !has_capped_tmp(plan);
    plan->gaps.has[GAP_HOSTNAME] = plan->isolation == ISOLATION_LANDLOCK;
    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        if (plan->gaps.has[gap])
            strlist_add(&texts, gap_text(gap));

    AUTO_FREE char *all = strlist_join(&texts, "; ");

    plan_remark(plan, REMARK_WARNING, "under %s, %s", ISOLATION_NAMES[plan->isolation], all);
}

void plan_judge_reach(Plan *plan)
{
    if (plan->isolation == ISOLATION_NONE) {
        warn_unconfined(plan);
        return;
    }
    refuse_options(plan);
    require_tracing(plan);
    for (size_t i = 0; i < plan->mounts.count; i++) {
        const Mount *mount = &plan->mounts.items[i];

        if (mount->kind == MOUNT_MASK || (mount->kind == MOUNT_BIND && !mount->writable))
            require_exact_names(plan, mount);
    }
    warn_of_gaps(plan);
    if (plan->isolation == ISOLATION_LANDLOCK && plan->policy->network.mode == NETWORK_NONE)
        plan_remark(plan, REMARK_NOTE, "under landlock, network mode none has no loopback either");
}
