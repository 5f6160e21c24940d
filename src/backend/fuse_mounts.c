/* A path is opened once, without links, and that descriptor is what is judged and mounted on. */
#include "backend/fuse_mounts.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#ifndef FSOPEN_CLOEXEC /* Before glibc 2.36. */
#include <linux/mount.h>
#endif

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

/* Not by statx, which would ask the file system. Gives -1 on failure. */
static long mount_id_of(const FuseMounts *mounts, int fd)
{
    static const char key[] = "\nmnt_id:";
    AUTO_FREE char *name = xasprintf("self/fdinfo/%d", fd);
    AUTO_FREE char *text = NULL;
    Error ignored;

    if (fd < 0 || file_read(mounts->host_proc, name, 4096, &text, NULL, &ignored) < 0)
        return -1;

    const char *line = strstr(text, key);

    return line ? strtol(line + strlen(key), NULL, 10) : -1;
}

static int open_folder(int from, const char *path)
{
    return open_no_links(from, path, O_PATH | O_DIRECTORY, 0);
}

int fuse_mounts_survey(FuseMounts *mounts, Error *err)
{
    for (size_t i = 0; i < mounts->plan->mounts.count; i++) {
        const Mount *mount = &mounts->plan->mounts.items[i];

        if (mount->role != ROLE_STATE && mount->kind != MOUNT_TMPFS)
            continue;

        AUTO_CLOSE int fd = open_folder(AT_FDCWD, mount->target);
        long id = mount_id_of(mounts, fd);

        if (id < 0)
            return error_errno(err, "cannot look at %s", mount->target);
        *LIST_APPEND(&mounts->own) = id;
    }
    return 0;
}

static bool is_own(const FuseMounts *mounts, int fd)
{
    long id = mount_id_of(mounts, fd);

    for (size_t i = 0; i < mounts->own.count; i++)
        if (mounts->own.items[i] == id)
            return true;
    return false;
}

static int check_path(const char *path, Error *err)
{
    AUTO_FREE char *tidy = path_tidy(path);

    if (path[0] != '/' || !text_equal(path, tidy) || path_has_dot_dot(path))
        return error_set(err, EINVAL, "that is not a plain, absolute path");
    return 0;
}

static int open_mount_point(const FuseMounts *mounts, const char *path, int *ret_fd, Error *err)
{
    const Mounts *planned = &mounts->plan->mounts;
    AUTO_CLOSE int fd = open_folder(AT_FDCWD, path);
    const char *why_not = NULL;

    if (fd < 0)
        return error_errno(err, "cannot open it as a folder");
    for (size_t i = 0; i < planned->count; i++)
        if (path_is_within(planned->items[i].target, path))
            why_not = "it would cover a part of the sandbox";
    if (!is_own(mounts, fd))
        why_not = "that folder is not the server's own, or is mounted on already";
    if (why_not) {
        error_set(err, EPERM, "%s", why_not);
        return error_mend(err, "mount on a folder in /tmp, or in the server's own home or "
                               "workspace");
    }
    *ret_fd = take_fd(&fd);
    return 0;
}

int fuse_mounts_add(FuseMounts *mounts, const FuseRequest *request, int *ret_device, Error *err)
{
    __attribute__((cleanup(attachments_close))) Attachments made = {0};
    AUTO_CLOSE int point = -1;

    if (mounts->count == FUSE_MAX_AT_ONCE || mounts->made == FUSE_MAX_IN_ALL)
        return error_set(err, EMFILE, "a server may have %d mounts at once, and %d in one run",
                         FUSE_MAX_AT_ONCE, FUSE_MAX_IN_ALL);
    if (check_path(request->path, err) < 0 ||
        open_mount_point(mounts, request->path, &point, err) < 0)
        return -1;
    mounts->made++;
    if (fuse_connection_make(&mounts->sources, request, &made, err) < 0)
        return -1;

    long id = mount_id_of(mounts, made.fds[FUSE_FD_MOUNT]);

    if (id < 0 || syscall(SYS_move_mount, made.fds[FUSE_FD_MOUNT], "", point, "",
                          MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0)
        return error_errno(err, "the kernel refused the mount");
    mounts->items[mounts->count++] = (FuseMount){
        .root = take_fd(&made.fds[FUSE_FD_MOUNT]),
        .abort = made.count > FUSE_FD_ABORT ? take_fd(&made.fds[FUSE_FD_ABORT]) : -1,
        .id = id,
    };
    *ret_device = take_fd(&made.fds[FUSE_FD_DEVICE]);
    return 0;
}

static void forget(FuseMounts *mounts, FuseMount *mount)
{
    close_fd(&mount->root);
    close_fd(&mount->abort);
    *mount = mounts->items[--mounts->count];
}

/* A process that waits for an answer that its daemon has begun cannot even be killed. Either of
 * the two ways to release it may be missing: older kernels keep MNT_FORCE for the host's root. */
static void cut(FuseMounts *mounts, FuseMount *mount)
{
    AUTO_FREE char *handle = xasprintf("self/fd/%d", mount->root);

    if (mount->abort >= 0)
        (void)fd_write_all(mount->abort, "1", 1);
    if (fchdir(mounts->host_proc) == 0 && umount2(handle, MNT_FORCE | MNT_DETACH) < 0)
        (void)umount2(handle, MNT_DETACH);
    forget(mounts, mount);
}

static FuseMount *find(FuseMounts *mounts, int folder, const char *name)
{
    AUTO_CLOSE int root = open_folder(folder, name);
    long id = mount_id_of(mounts, root);

    for (size_t i = 0; i < mounts->count; i++)
        if (mounts->items[i].id == id)
            return &mounts->items[i];
    return NULL;
}

int fuse_mounts_remove(FuseMounts *mounts, const FuseRequest *request, Error *err)
{
    if (check_path(request->path, err) < 0)
        return -1;

    AUTO_FREE char *parent = path_parent(request->path);
    AUTO_CLOSE int folder = open_folder(AT_FDCWD, parent);
    const char *name = path_name(request->path);
    FuseMount *mount = is_own(mounts, folder) ? find(mounts, folder, name) : NULL;

    if (!mount)
        return error_set(err, EINVAL, "the server has mounted nothing there");
    if (request->verb == FUSE_UNMOUNT_LAZILY) {
        cut(mounts, mount);
        return 0;
    }
    close_fd(&mount->root); /* It would keep the mount busy. */
    if (fchdir(folder) < 0 || umount2(name, UMOUNT_NOFOLLOW) < 0) {
        error_fill_errno(err, "it stays mounted");
        mount->root = open_folder(folder, name);
        if (mount_id_of(mounts, mount->root) != mount->id)
            close_fd(&mount->root);
        return -1;
    }
    forget(mounts, mount);
    return 0;
}

void fuse_mounts_cut(FuseMounts *mounts)
{
    while (mounts->count)
        cut(mounts, &mounts->items[0]);
}
