/* Changes to a file's mode, owner, times and extended attributes, which Landlock does not judge,
 * and to its length, which it does only from version 3 on. None of these is ever passed on. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#include "init/mediator/call.h"

/* The first two arguments name the file. With AT_EMPTY_PATH, a NULL path counts as an empty one. */
static int find_writable(const Call *call, uint64_t flags, Spot *file)
{
    Name name = {.folder = (int)call->args[0]};
    int result = 0;

    if ((int)flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    if (call->args[1] || !(flags & AT_EMPTY_PATH))
        result = name_read(call, call->args[0], call->args[1], &name);
    if (result == 0)
        result = spot_of_file(call, &name, (int)flags, file);
    if (result != 0)
        return result;
    return file->rule->rights & ALLOW_WRITE ? 0 : -EACCES;
}

long handle_chmod(const Call *call)
{
    AUTO_SPOT Spot file = SPOT_NONE;
    int result = find_writable(call, call->args[3], &file);
    struct stat status;

    if (result < 0)
        return result;
    if (fstat(file.fd, &status) == 0 && S_ISLNK(status.st_mode))
        return -EOPNOTSUPP;
    return result_of(chmod(handle_of(file.fd).text, (mode_t)call->args[2]));
}

long handle_chown(const Call *call)
{
    AUTO_SPOT Spot file = SPOT_NONE;
    int result = find_writable(call, call->args[4], &file);

    if (result < 0)
        return result;
    return result_of(
        fchownat(file.fd, "", (uid_t)call->args[2], (gid_t)call->args[3], AT_EMPTY_PATH));
}

static int read_times(const Call *call, struct timespec times[2])
{
    struct timeval coarse[2] = {0};
    int result = 0;

    if (call->number == SYS_utimensat)
        return call_read(call, call->args[2], times, 2 * sizeof times[0]);
#ifdef SYS_utime
    struct utimbuf seconds = {0};

    if (call->number == SYS_utime) {
        result = call_read(call, call->args[2], &seconds, sizeof seconds);
        times[0] = (struct timespec){.tv_sec = seconds.actime};
        times[1] = (struct timespec){.tv_sec = seconds.modtime};
        return result;
    }
#endif
    result = call_read(call, call->args[2], coarse, sizeof coarse);
    for (size_t i = 0; i < 2; i++)
        times[i] = (struct timespec){coarse[i].tv_sec, coarse[i].tv_usec * 1000};
    return result;
}

long handle_times(const Call *call)
{
    AUTO_SPOT Spot file = SPOT_NONE;
    bool names_descriptor = !call->args[1] && (int)call->args[0] != AT_FDCWD;
    int result = find_writable(call, call->args[3] | (names_descriptor ? AT_EMPTY_PATH : 0), &file);
    struct timespec times[2];

    if (result == 0 && call->args[2])
        result = read_times(call, times);
    if (result < 0)
        return result;
    return result_of(utimensat(AT_FDCWD, handle_of(file.fd).text, call->args[2] ? times : NULL, 0));
}

long handle_truncate(const Call *call)
{
    AUTO_SPOT Spot file = SPOT_NONE;
    int result = find_writable(call, 0, &file);

    return result < 0 ? result : result_of(truncate(handle_of(file.fd).text, (off_t)call->args[2]));
}

/* Its form is folder, path, flags, name, value, size and the call's own flags. */
long handle_set_xattr(const Call *call)
{
    static char value[XATTR_SIZE_MAX];
    AUTO_SPOT Spot file = SPOT_NONE;
    int result = find_writable(call, call->args[2], &file);
    size_t size = call->args[5];
    char name[XATTR_NAME_MAX + 1];

    if (result == 0)
        result = call_read_text(call, call->args[3], name, sizeof name);
    if (result == 0 && size)
        result = size > sizeof value ? -E2BIG : call_read(call, call->args[4], value, size);
    if (result < 0)
        return result;
    return result_of(setxattr(handle_of(file.fd).text, name, value, size, (int)call->args[6]));
}

long handle_remove_xattr(const Call *call)
{
    AUTO_SPOT Spot file = SPOT_NONE;
    int result = find_writable(call, call->args[2], &file);
    char name[XATTR_NAME_MAX + 1];

    if (result == 0)
        result = call_read_text(call, call->args[3], name, sizeof name);
    return result < 0 ? result : result_of(removexattr(handle_of(file.fd).text, name));
}
