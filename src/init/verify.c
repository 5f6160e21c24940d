/* The back end is another program, and the paths that it was given may have changed under it.
 * So nothing it did is taken on trust. */
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "init/init.h"

static int verify_namespaces(const InitSettings *settings, Error *err)
{
    static const char *const names[] = INIT_NAMESPACES;

    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        char path[32];
        struct stat own;

        if (!settings->host_namespaces[i])
            continue;
        text_format(path, sizeof path, "/proc/self/ns/%s", names[i]);
        if (stat(path, &own) < 0)
            return error_errno(err, "cannot look at %s", path);
        if (own.st_ino == settings->host_namespaces[i])
            return error_set(err, EPERM, "it shares the host's %s namespace", names[i]);
    }
    return 0;
}

static int verify_no_capabilities(Error *err)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

    if (syscall(SYS_capget, &header, sets) < 0)
        return error_errno(err, "cannot read its capabilities");
    for (size_t i = 0; i < ARRAY_LEN(sets); i++)
        if (sets[i].permitted || sets[i].effective)
            return error_set(err, EPERM, "it holds capabilities");
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1)
        return error_set(err, EPERM, "it could gain privileges");
    return 0;
}

int verify_process(const Job *job, Error *err)
{
    struct statfs devices;

    if (job->settings.kind == SANDBOX_OPEN)
        return 0;
    if (verify_namespaces(&job->settings, err) < 0 || verify_no_capabilities(err) < 0)
        return -1;
    if (job->settings.kind != SANDBOX_MOUNTED)
        return 0;
    if (getpid() != 1 && !job->settings.shares_processes)
        return error_set(err, EPERM, "mcpcage-init is not its first process");
    if (getuid() != job->settings.uid || geteuid() != getuid() || getgid() != job->settings.gid)
        return error_set(err, EPERM, "it runs as %u:%u", geteuid(), getgid());
    if (statfs("/dev/null", &devices) < 0)
        return error_errno(err, "cannot look at /dev/null");
    if (job->settings.owns_devices && !(devices.f_flags & ST_RDONLY))
        return error_set(err, EPERM, "it could change the mode of the host's /dev/null");
    return 0;
}

/* A link in a mount's place sends it elsewhere. Once the link is gone again, the grant around that
 * place shows the very file that was expected. A kernel that cannot tell gets the benefit of the
 * doubt. */
static bool is_mounted(int fd)
{
    struct statx file;

    return statx(fd, "", AT_EMPTY_PATH, 0, &file) < 0 ||
           !(file.stx_attributes_mask & ~file.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

int verify_path(const Job *job, size_t index, int *ret_fd, Error *err)
{
    const char *path = job->paths.items[index];
    const InitExpected *expected = &job->expected[index];
    AUTO_CLOSE int fd = job->settings.in_container ? open(path, O_PATH | O_CLOEXEC)
                                                   : open_no_links(AT_FDCWD, path, O_PATH, 0);
    struct statfs mount;
    struct stat file;

    if (fd < 0 || fstat(fd, &file) < 0 || fstatfs(fd, &mount) < 0) {
        error_errno(err, "cannot look at %s", path);
        err->code = err->code == ENOENT || err->code == ELOOP ? ESTALE : err->code;
        return -1;
    }

    bool is_same = file.st_dev == expected->device && file.st_ino == expected->inode;

    if (expected->inode && (expected->flags & EXPECT_OTHER) && is_same)
        return error_set(err, ESTALE, "%s is not hidden", path);
    if (expected->inode && !(expected->flags & EXPECT_OTHER) && !is_same)
        return error_set(err, ESTALE, "%s is not what it was a moment ago", path);
    if (job->settings.kind == SANDBOX_MOUNTED && (expected->flags & ALLOW_WRITE) && !is_mounted(fd))
        return error_set(err, ESTALE, "the mount for %s is somewhere else", path);
    if ((expected->flags & EXPECT_READ_ONLY) && !(mount.f_flags & ST_RDONLY))
        return error_set(err, EPERM, "%s is writable", path);
    if ((expected->flags & EXPECT_WRITABLE) && (mount.f_flags & ST_RDONLY))
        return error_set(err, ESTALE, "%s has become read-only", path);
    /* A tmpfs rounds its size up to a page, and gives 0 for no limit. */
    if (expected->max_size &&
        (!mount.f_blocks || (mount.f_blocks - 1) * (uint64_t)mount.f_bsize >= expected->max_size))
        return error_set(err, EPERM, "the size of %s is not capped", path);
    *ret_fd = take_fd(&fd);
    return 0;
}
