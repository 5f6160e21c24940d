#include "backend/stage.h"

#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/mount.h>

#include "backend/devices.h"
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/remedy.h"

static int enter_user_namespace(Error *err)
{
    AUTO_FREE char *uid_map = xasprintf("%u %u 1", geteuid(), geteuid());
    AUTO_FREE char *gid_map = xasprintf("%u %u 1", getegid(), getegid());

    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
        return error_errno(err, "cannot make a user namespace");
    if (file_write_existing(AT_FDCWD, "/proc/self/setgroups", "deny", err) < 0 ||
        file_write_existing(AT_FDCWD, "/proc/self/uid_map", uid_map, err) < 0)
        return -1;
    return file_write_existing(AT_FDCWD, "/proc/self/gid_map", gid_map, err);
}

static int enter_namespace(const Plan *plan, Error *err)
{
    if (unshare(CLONE_NEWNS) < 0) {
        if (plan->changes_user) {
            error_errno(err, "--user needs a mount namespace, and making one failed");
            return error_mend(err, "give mcpcage CAP_SYS_ADMIN, or start it as that user");
        }
        if (enter_user_namespace(err) < 0) {
            error_mend(err, "allow user namespaces");
            return remedy_namespaces(err, NULL, err->message);
        }
    }
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return error_errno(err, "cannot keep mounts from reaching the host");
    return 0;
}

static bool is_unneeded(const Plan *plan, const char *folder)
{
    struct stat status;

    for (size_t i = 0; i < plan->mounts.count; i++) {
        const Mount *mount = &plan->mounts.items[i];

        if (mount->kind != MOUNT_BIND && mount->kind != MOUNT_COPY)
            continue;
        if (path_is_within(mount->source, folder) || path_is_within(folder, mount->source))
            return false;
    }
    return !path_is_within(plan->tool, folder) && lstat(folder, &status) == 0 &&
           S_ISDIR(status.st_mode);
}

/* Covers a folder that exists, so that nothing is created on the host. */
static int make_folder(Stage *stage, Error *err)
{
    static const char *const candidates[] = {"/sys", "/mnt", "/media", "/srv"};

    for (size_t i = 0; i < ARRAY_LEN(candidates); i++) {
        if (!is_unneeded(stage->plan, candidates[i]))
            continue;
        if (mount("tmpfs", candidates[i], "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0)
            return error_errno(err, "cannot mount a tmpfs");
        stage->folder = candidates[i];
        return 0;
    }
    return error_set(err, ENOENT, "this host has no spare folder, such as /sys, to mount on");
}

/* Whether root can reach `path` without capabilities, as bubblewrap has to. */
static bool is_open_to_root(const char *path)
{
    const mode_t everyone = S_IXUSR | S_IXGRP | S_IXOTH;

    for (const char *end = path; (end = strchr(end, '/')); end++) {
        AUTO_FREE char *folder = xstrndup(path, (size_t)(end - path) + 1);
        struct stat status;

        if (stat(folder, &status) < 0)
            return false;

        mode_t needed = status.st_uid == 0 ? S_IXUSR : everyone;

        if ((status.st_mode & needed) != needed)
            return false;
    }
    return true;
}

/* Each staged source makes all of bubblewrap's mounts slower. */
static bool needs_staging(const Plan *plan, const Mount *mount)
{
    if (mount->kind != MOUNT_BIND || mount->role == ROLE_SYSTEM)
        return false;
    return plan->changes_user ||
           (plan->host_uid == 0 && mount->role != ROLE_STATE && !is_open_to_root(mount->source));
}

int stage_begin(Stage *stage, Error *err)
{
    const Plan *plan = stage->plan;
    bool needs_folder = stage->makes_tmpfs || plan->owns_devices;

    for (size_t i = 0; !needs_folder && i < plan->mounts.count; i++)
        needs_folder = needs_staging(plan, &plan->mounts.items[i]);

    /* In a user namespace this may be forbidden, and root's groups then mean little. */
    if (geteuid() == 0 && setgroups(0, NULL) < 0 && plan->changes_user)
        return error_errno(err, "cannot drop root's groups");
    if (!needs_folder)
        return 0;
    if (enter_namespace(plan, err) < 0)
        return -1;
    /* bubblewrap reads the whole mount table at each mount, and many of its lines are in /sys. */
    if (is_unneeded(plan, "/sys"))
        (void)umount2("/sys", MNT_DETACH);
    if (make_folder(stage, err) < 0)
        return -1;
    text_format(stage->devices, sizeof stage->devices, "%s/dev", stage->folder);
    /* The mounter needs the nested user namespaces that come with bubblewrap's own /dev. */
    if (geteuid() == 0 && !plan->policy->filesystem.fuse && devices_make(stage->devices))
        return 0;
    stage->devices[0] = '\0';
    return plan->owns_devices ? devices_seal(err) : 0;
}

static int mount_at(const char *place, const Mount *wanted)
{
    if (wanted->is_folder ? mkdir(place, 0755) < 0 : mknod(place, S_IFREG | 0644, 0) < 0)
        return -1;
    if (wanted->kind == MOUNT_BIND)
        return mount(wanted->source, place, NULL, MS_BIND | MS_REC, NULL);

    AUTO_FREE char *options = xasprintf("mode=1777,size=%" PRIu64, wanted->size);

    return mount("tmpfs", place, "tmpfs", MS_NOSUID | MS_NODEV, options);
}

int stage_source(const Stage *stage, size_t index, char **ret, Error *err)
{
    const Mount *wanted = &stage->plan->mounts.items[index];

    if (wanted->kind == MOUNT_BIND && !(stage->folder && needs_staging(stage->plan, wanted))) {
        *ret = xstrdup(wanted->source);
        return 0;
    }

    AUTO_FREE char *place = xasprintf("%s/%zu", stage->folder, index);

    if (mount_at(place, wanted) < 0) {
        error_errno(err, "cannot prepare the mount at %s", wanted->target);
        err->code = err->code == ENOENT ? ESTALE : err->code;
        return -1;
    }
    *ret = TAKE_PTR(place);
    return 0;
}

int stage_finish(const Stage *stage, Error *err)
{
    uid_t uid = stage->plan->host_uid;
    gid_t gid = stage->plan->host_gid;

    if (stage->plan->changes_user && (setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0))
        return error_errno(err, "cannot become the user %u:%u", uid, gid);
    return 0;
}
