/* The kernel's version, Landlock, seccomp and FUSE. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/landlock.h"
#include "base/text.h"
#include "doctor/checkup.h"
#include "plan/fuse.h"
#include "plan/seccomp.h"

#define OLDEST_LINUX "5.10"

void check_kernel(Checkup *checkup)
{
    struct utsname system;
    Error err;

    if (uname(&system) < 0)
        return;
    if (strverscmp(system.release, OLDEST_LINUX) >= 0) {
        checkup_add(checkup, "linux", STATUS_OK, NULL, "%s", system.release);
        return;
    }
    remedy_kernel(&err, &checkup->platform, OLDEST_LINUX);
    checkup_add(checkup, "linux", STATUS_GAP, &err, "%s is older than mcpcage is made for",
                system.release);
}

static void check_landlock(Checkup *checkup)
{
    static const struct {
        int abi;
        const char *linux_version, *feature;
    } steps[] = {
        {LANDLOCK_ABI_REFER, "5.19", "moving files between folders, without which it is not used"},
        {LANDLOCK_ABI_TRUNCATE, "6.2", "its rule on truncating files"},
        {LANDLOCK_ABI_DEVICE_IOCTL, "6.10", "its rule on devices' ioctl"},
        {LANDLOCK_ABI_SCOPES, "6.12", "its rules on abstract unix sockets and on signals"},
        {LANDLOCK_ABI_UNIX_PATHS, "7.1", "its rule on unix sockets in granted folders"},
    };
    int abi = (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_ASK_VERSION);
    int cause = abi < 0 ? errno : 0;
    Error err;

    if (cause) {
        remedy_landlock(&err, &checkup->platform, cause, "5.19");
        checkup_add(checkup, "landlock-abi", STATUS_GAP, &err, "%s",
                    cause == EOPNOTSUPP ? "Landlock is built in, but switched off"
                                        : "Landlock is not available");
        checkup_note(checkup, "seccomp alone confines mcpcage's own processes, which leaves your "
                              "files open to the one that looks names up");
    } else if (abi < LANDLOCK_ABI_UNIX_PATHS) {
        remedy_kernel(&err, &checkup->platform, abi < LANDLOCK_ABI_SCOPES ? "6.12" : "7.1");
        checkup_add(checkup, "landlock-abi", STATUS_GAP, &err, "Landlock %d", abi);
    } else {
        checkup_add(checkup, "landlock-abi", STATUS_OK, NULL,
                    "Landlock %d, with all that mcpcage uses", abi);
    }
    for (size_t i = 0; !cause && i < ARRAY_LEN(steps); i++)
        if (abi < steps[i].abi)
            checkup_note(checkup, "it lacks %s (Linux %s)", steps[i].feature,
                         steps[i].linux_version);
    checkup_put(checkup, "abi", cause ? json_null() : json_integer(abi));
}

static int load_filter(Error *err)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}, 0, 0) < 0)
        return error_errno(err, "cannot load a filter");
    return 0;
}

static int adjust_filter(Error *err)
{
    SeccompPolicy policy = {0};
    SeccompFilter filter = {0};

    strlist_add(&policy.deny, "personality");

    int result = seccomp_filter_make(&policy, NULL, &filter, err);

    seccomp_filter_clear(&filter);
    strlist_clear(&policy.deny);
    return result;
}

static void check_seccomp(Checkup *checkup)
{
    Error err;

    if (checkup_in_child(load_filter, &err) < 0) {
        error_add_mend(&err,
                       "boot a kernel with CONFIG_SECCOMP_FILTER, as every distribution's is");
        checkup_add(checkup, "seccomp", STATUS_PROBLEM, &err, "%s", err.message);
    } else if (adjust_filter(&err) < 0) {
        remedy_install(&err, &checkup->platform, NEED_LIBSECCOMP);
        checkup_add(checkup, "seccomp", STATUS_GAP, &err, "only the built-in filter works: %s",
                    err.message);
    } else {
        checkup_add(checkup, "seccomp", STATUS_OK, NULL, "filters load, and can be adjusted");
    }
}

void check_walls(Checkup *checkup)
{
    check_landlock(checkup);
    check_seccomp(checkup);
}

void check_fuse(Checkup *checkup)
{
    Error err;

    if (fuse_check_device(&err) < 0) {
        checkup_add(checkup, "fuse", STATUS_GAP, &err, "%s", err.message);
    } else if (!checkup->works[ISOLATION_BUBBLEWRAP]) {
        checkup_add(checkup, "fuse", STATUS_UNTRIED, NULL, "--fuse needs bubblewrap");
        return;
    } else {
        const Cage cage = {.type = ISOLATION_BUBBLEWRAP};

        if (scratch_try(checkup->scratch, &cage, "fuse", "--fuse", NULL, &err) == 0) {
            checkup_add(checkup, "fuse", STATUS_OK, NULL, "a program started with --fuse");
            return;
        }
        checkup_add(checkup, "fuse", STATUS_GAP, &err, "%s", err.message);
    }
    checkup_note(checkup, "only --fuse needs it");
}
