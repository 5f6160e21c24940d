/* User namespaces, and what stands in their way. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "doctor/checkup.h"

static int mount_proc(Error *err)
{
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        return error_errno(err, "cannot mount proc in a new namespace");
    return 0;
}

/* bubblewrap's first steps, failing in the words that remedy_namespaces knows from it. */
static int make_namespaces(Error *err)
{
    AUTO_FREE char *map = xasprintf("1000 %u 1", geteuid());

    if (unshare(CLONE_NEWUSER) < 0)
        return error_errno(err, "cannot make a user namespace");
    if (file_write_existing(AT_FDCWD, "/proc/self/uid_map", map, err) < 0 ||
        unshare(CLONE_NEWNS | CLONE_NEWPID) < 0)
        return error_set(err, EPERM, "a new user namespace gives no capabilities for its uid map");
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return error_errno(err, "cannot make / slave in a new namespace");
    return checkup_in_child(mount_proc, err);
}

static void note_sysctl(Checkup *checkup, const char *name, long value)
{
    if (value != SYSCTL_ABSENT)
        checkup_note(checkup, "%s is %ld", name, value);
}

static void check_user_namespaces(Checkup *checkup)
{
    const Platform *platform = &checkup->platform;
    Error err;

    /* Under AppArmor's restriction, bubblewrap may do what we may not. */
    if (checkup->works[ISOLATION_BUBBLEWRAP] || checkup_in_child(make_namespaces, &err) == 0) {
        checkup_add(checkup, "user-namespaces", STATUS_OK, NULL,
                    "they can be made, with a /proc of their own");
    } else {
        remedy_namespaces(&err, platform, err.message);
        checkup_add(checkup, "user-namespaces", STATUS_GAP, &err, "%s", err.message);
        note_sysctl(checkup, "user.max_user_namespaces", platform->max_user_namespaces);
        note_sysctl(checkup, "kernel.unprivileged_userns_clone",
                    platform->unprivileged_userns_clone);
        if (platform->is_filtered)
            checkup_note(checkup, "mcpcage runs under a seccomp filter");
    }
    if (platform->is_root && platform->unprivileged_userns_clone == 0)
        checkup_note(checkup, "ordinary users cannot make them: run doctor as the user who will "
                              "start the servers");
}

/* Only root can read the list. */
static bool bwrap_has_profile(void)
{
    AUTO_FREE char *profiles = NULL;
    Error ignored;

    return file_read(AT_FDCWD, "/sys/kernel/security/apparmor/profiles", 4 << 20, &profiles, NULL,
                     &ignored) == 0 &&
           (text_starts_with(profiles, "bwrap (") || strstr(profiles, "\nbwrap ("));
}

static void check_apparmor(Checkup *checkup)
{
    const Platform *platform = &checkup->platform;
    AUTO_FREE char *enabled = platform_read_line("/sys/module/apparmor/parameters/enabled");
    AUTO_FREE char *label = platform_read_line("/proc/self/attr/apparmor/current");
    bool is_allowed =
        platform->is_root ? bwrap_has_profile() : checkup->works[ISOLATION_BUBBLEWRAP];
    Error err;

    if (platform->apparmor_restricts_userns <= 0) {
        checkup_add(checkup, "apparmor", STATUS_OK, NULL, "%s",
                    enabled && text_equal(enabled, "Y")
                        ? "it is on, and does not restrict user namespaces"
                        : "it is not in use");
    } else if (is_allowed) {
        checkup_add(checkup, "apparmor", STATUS_OK, NULL,
                    "it restricts user namespaces, and lets bubblewrap have them");
    } else {
        if (platform->container)
            remedy_namespaces(&err, platform, "namespace");
        else
            remedy_apparmor(&err, platform);
        checkup_add(checkup, "apparmor", STATUS_GAP, &err,
                    "it keeps user namespaces from ordinary users' programs");
        note_sysctl(checkup, "kernel.apparmor_restrict_unprivileged_userns",
                    platform->apparmor_restricts_userns);
    }
    if (label && *label && !text_equal(label, "unconfined"))
        checkup_note(checkup, "mcpcage runs under the profile %s", label);
}

void check_namespaces(Checkup *checkup)
{
    check_user_namespaces(checkup);
    check_apparmor(checkup);
}
