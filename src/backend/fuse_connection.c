/* A FUSE file system belongs to the user namespace that made it, which gives its uids their
 * meaning. So a child makes it in the server's, while the mounter stays in the one above, which
 * owns the mounts. With allow_other the kernel then lets in that namespace and nobody else: no
 * process of the host's can enter through /proc and come to wait for the server's daemon. */
#include "backend/fuse_connection.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#ifndef FSOPEN_CLOEXEC /* Before glibc 2.36. */
#include <linux/mount.h>
#endif

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

/* A NULL value sets a flag. */
static int set(int context, const char *key, const char *value)
{
    return (int)syscall(SYS_fsconfig, context, value ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, key,
                        value, 0);
}

static int set_number(int context, const char *key, unsigned number)
{
    AUTO_FREE char *value = xasprintf("%u", number);

    return set(context, key, value);
}

static int configure(int context, int device, const FuseRequest *request)
{
    static const struct {
        FuseFlags flag;
        const char *key;
    } flags[] = {{FUSE_READ_ONLY, "ro"},
                 {FUSE_SYNC, "sync"},
                 {FUSE_DIR_SYNC, "dirsync"},
                 {FUSE_DEFAULT_PERMISSIONS, "default_permissions"}};

    for (size_t i = 0; i < ARRAY_LEN(flags); i++)
        if ((request->flags & flags[i].flag) && set(context, flags[i].key, NULL) < 0)
            return -1;
    if (set_number(context, "fd", (unsigned)device) < 0 || set(context, "rootmode", "40000") < 0 ||
        set_number(context, "user_id", getuid()) < 0 ||
        set_number(context, "group_id", getgid()) < 0 || set(context, "allow_other", NULL) < 0 ||
        set(context, "source", request->source[0] ? request->source : "fuse") < 0)
        return -1;
    if ((request->subtype[0] && set(context, "subtype", request->subtype) < 0) ||
        (request->max_read && set_number(context, "max_read", request->max_read) < 0))
        return -1;
    return (int)syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
}

/* Opened now, since the number may later be that of another connection of the user's. */
static int open_abort_file(int connections, int mount)
{
    struct statx root;
    char name[32];

    if (connections < 0 || statx(mount, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &root) < 0)
        return -1;
    text_format(name, sizeof name, "%u/abort", root.stx_dev_minor);
    return openat(connections, name, O_WRONLY | O_CLOEXEC);
}

static int make_inside(const FuseSources *sources, const FuseRequest *request, Attachments *made,
                       Error *err)
{
    unsigned attributes = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;

    attributes |= request->flags & FUSE_READ_ONLY ? MOUNT_ATTR_RDONLY : 0;
    attributes |= request->flags & FUSE_NO_EXEC ? MOUNT_ATTR_NOEXEC : 0;
    attributes |= request->flags & FUSE_NO_ATIME ? MOUNT_ATTR_NOATIME : 0;
    /* fsopen wants a mount namespace that this user namespace owns. */
    if (setns(sources->user_namespace, CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0)
        return error_errno(err, "cannot join the server's user namespace");

    AUTO_CLOSE int device = openat(sources->devices, "fuse", O_RDWR | O_CLOEXEC);

    if (device < 0)
        return error_errno(err, "cannot open the host's /dev/fuse");

    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "fuse", FSOPEN_CLOEXEC);

    if (context < 0 || configure(context, device, request) < 0)
        return error_errno(err, "the kernel refused the file system");

    int mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, attributes);

    if (mount < 0)
        return error_errno(err, "the kernel refused the mount");
    made->fds[FUSE_FD_DEVICE] = take_fd(&device);
    made->fds[FUSE_FD_MOUNT] = mount;
    made->fds[FUSE_FD_ABORT] = open_abort_file(sources->connections, mount);
    made->count = FUSE_FD_ABORT + (made->fds[FUSE_FD_ABORT] >= 0);
    return 0;
}

int fuse_connection_make(const FuseSources *sources, const FuseRequest *request, Attachments *ret,
                         Error *err)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket pair");

    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t child = fork();

    if (child < 0)
        return error_errno(err, "cannot start a process");
    if (child == 0) {
        Attachments made = {0};
        Error failure = {0};

        (void)make_inside(sources, request, &made, &failure);
        _exit(fdpass_send(theirs, &failure, sizeof failure, made.fds, made.count) < 0);
    }
    close_fd(&theirs);

    ssize_t size = fdpass_receive(ours, err, sizeof *err, ret);

    (void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    if (size != sizeof *err)
        return error_set(err, ECHILD, "the process that makes the file system ended early");
    return err->code ? -1 : 0;
}
