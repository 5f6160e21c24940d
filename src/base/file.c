#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/draft.h"
#include "base/random.h"
#include "base/text.h"

int open_no_links(int dir_fd, const char *path, int flags, mode_t mode)
{
    struct open_how how = {
        .flags = (unsigned)flags | O_CLOEXEC,
        .mode = flags & O_CREAT ? mode : 0,
        .resolve = RESOLVE_NO_SYMLINKS | (path[0] == '/' ? 0 : RESOLVE_BENEATH),
    };

    return (int)syscall(SYS_openat2, dir_fd, path, &how, sizeof how);
}

int open_in_root(int root_fd, const char *path, int flags)
{
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int fd = -1;

    /* The kernel gives up on a ".." whenever anything is renamed or mounted meanwhile. */
    for (int tries = 0; tries < 100 && fd < 0 && (tries == 0 || errno == EAGAIN); tries++)
        fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    return fd;
}

int open_regular(const char *path)
{
    AUTO_CLOSE int place = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    char handle[32];

    if (place < 0 || fstat(place, &status) < 0)
        return -1;
    if (!S_ISREG(status.st_mode) || status.st_size == 0) {
        errno = EINVAL;
        return -1;
    }
    text_format(handle, sizeof handle, "/proc/self/fd/%d", place);
    return open(handle, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int dir_ensure_beneath(int dir_fd, const char *name, mode_t mode, int *ret_fd, Error *err)
{
    int fd = open_no_links(dir_fd, name, O_RDONLY | O_DIRECTORY, 0);

    if (fd < 0 && errno == ENOENT) {
        if (mkdirat(dir_fd, name, mode) < 0 && errno != EEXIST)
            return error_errno(err, "cannot make the folder '%s'", name);
        fd = open_no_links(dir_fd, name, O_RDONLY | O_DIRECTORY, 0);
    }
    if (fd < 0 && errno == ELOOP)
        return error_set(err, ELOOP, "'%s' is a link, and must be a folder", name);
    if (fd < 0)
        return error_errno(err, "cannot open the folder '%s'", name);
    *ret_fd = fd;
    return 0;
}

int dir_ensure_path(const char *path, mode_t mode, Error *err)
{
    AUTO_FREE char *prefix = xstrdup(path);

    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return 0;
    for (size_t end = 1; path[end - 1]; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        prefix[end] = '\0';
        if (mkdir(prefix, mode) < 0 && errno != EEXIST)
            return error_errno(err, "cannot make the folder %s", prefix);
        prefix[end] = path[end];
    }
    return 0;
}

int dir_unlock(int fd)
{
    AUTO_FREE char *handle = xasprintf("/proc/self/fd/%d", fd);
    struct stat status;

    if (fstat(fd, &status) < 0)
        return -1;
    return (status.st_mode & S_IRWXU) == S_IRWXU
               ? 0
               : chmod(handle, (status.st_mode & ALLPERMS) | S_IRWXU);
}

int dir_list(int dir_fd, const char *path, size_t limit, StrList *names, Error *err)
{
    AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fdopendir(fd);

    if (!dir)
        return error_errno(err, "cannot list %s", path);
    take_fd(&fd);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(dir);

        if (!entry)
            break;
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        if (names->count >= limit)
            return error_set(err, E2BIG, "%s has more than %zu entries", path, limit);
        strlist_add(names, entry->d_name);
    }
    if (errno)
        return error_errno(err, "cannot list %s", path);
    strlist_sort(names);
    return 0;
}

int fd_read_all(int fd, size_t limit, char **ret_text, size_t *ret_size, Error *err)
{
    size_t capacity = 4096;
    size_t size = 0;
    AUTO_FREE char *text = xcalloc(capacity, 1);

    for (;;) {
        ssize_t got = read(fd, text + size, capacity - size - 1);

        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return error_errno(err, "reading failed");
        if (got == 0)
            break;
        size += (size_t)got;
        if (size > limit)
            return error_set(err, EFBIG, "it is larger than %zu bytes", limit);
        if (size + 1 == capacity) {
            capacity *= 2;
            text = must_have(realloc(text, capacity));
        }
    }
    text[size] = '\0';
    *ret_text = TAKE_PTR(text);
    if (ret_size)
        *ret_size = size;
    return 0;
}

int file_read(int dir_fd, const char *path, size_t limit, char **ret_text, size_t *ret_size,
              Error *err)
{
    AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return error_errno(err, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return error_set(err, EINVAL, "cannot read %s: it is not a regular file", path);
    if (fd_read_all(fd, limit, ret_text, ret_size, err) < 0)
        return error_wrap(err, "cannot read %s", path);
    return 0;
}

int fd_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);

        if (written < 0 && errno != EINTR)
            return -1;
        if (written > 0)
            done += (size_t)written;
    }
    return 0;
}

int file_write_existing(int dir_fd, const char *path, const char *text, Error *err)
{
    AUTO_CLOSE int fd = openat(dir_fd, path, O_WRONLY | O_CLOEXEC);

    if (fd < 0 || fd_write_all(fd, text, strlen(text)) < 0)
        return error_errno(err, "cannot write '%s' to %s", text, path);
    return 0;
}

static int replace(int dir_fd, const char *name, const void *bytes, size_t size, bool syncs,
                   Error *err)
{
    AUTO_CLOSE int guard = drafts_guard(dir_fd, ".");
    AUTO_FREE char *draft = xasprintf(DRAFT_PREFIX "%s", random_hex(16).text);
    AUTO_CLOSE int fd = open_no_links(dir_fd, draft, O_WRONLY | O_CREAT | O_EXCL, 0600);

    if (fd < 0)
        return error_errno(err, "cannot write %s", name);
    if (fd_write_all(fd, bytes, size) < 0 || (syncs && fsync(fd) < 0) ||
        renameat(dir_fd, draft, dir_fd, name) < 0) {
        error_errno(err, "cannot write %s", name);
        (void)unlinkat(dir_fd, draft, 0);
        return -1;
    }
    return 0;
}

int file_replace(int dir_fd, const char *name, const void *bytes, size_t size, Error *err)
{
    return replace(dir_fd, name, bytes, size, true, err);
}

int file_replace_hastily(int dir_fd, const char *name, const void *bytes, size_t size, Error *err)
{
    return replace(dir_fd, name, bytes, size, false, err);
}

int fd_lock(int fd, int kind, unsigned timeout_ms)
{
    const unsigned pause_ms = 5;

    for (unsigned waited_ms = 0; flock(fd, kind | LOCK_NB) < 0; waited_ms += pause_ms) {
        if (errno != EWOULDBLOCK || waited_ms >= timeout_ms)
            return -1;
        (void)poll(NULL, 0, (int)pause_ms);
    }
    return 0;
}

int memory_file(const void *bytes, size_t size, int *ret_fd, Error *err)
{
    AUTO_CLOSE int fd = memfd_create("mcpcage", MFD_CLOEXEC);

    if (fd < 0 || fd_write_all(fd, bytes, size) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return error_errno(err, "cannot make a file in memory");
    *ret_fd = take_fd(&fd);
    return 0;
}

static bool close_between(const int *kept, size_t count)
{
    for (unsigned first = STDERR_FILENO + 1;;) {
        unsigned next = UINT_MAX;

        for (size_t i = 0; i < count; i++)
            if ((unsigned)kept[i] >= first && (unsigned)kept[i] < next)
                next = (unsigned)kept[i];
        if (next > first && syscall(SYS_close_range, first, next - 1, 0) < 0)
            return false;
        if (next == UINT_MAX)
            return true;
        first = next + 1;
    }
}

static int close_all_but(const int *kept, size_t count)
{
    AUTO_STRLIST StrList open_fds = {0};
    Error failure;

    if (close_between(kept, count))
        return 0;
    /* Older containers' seccomp profiles refuse close_range. */
    if (dir_list(AT_FDCWD, "/proc/self/fd", 1 << 20, &open_fds, &failure) < 0) {
        errno = failure.code;
        return -1;
    }
    for (size_t i = 0; i < open_fds.count; i++) {
        int fd = (int)strtol(open_fds.items[i], NULL, 10);
        bool is_kept = fd <= STDERR_FILENO;

        for (size_t each = 0; each < count; each++)
            is_kept |= kept[each] == fd;
        if (!is_kept)
            close_fd(&fd);
    }
    return 0;
}

int close_fds_except(int keep)
{
    return close_all_but(&keep, 1);
}

int become_helper(const char *name, const int *kept, size_t count)
{
    AUTO_CLOSE int nothing =
        close_all_but(kept, count) < 0 ? -1 : open("/dev/null", O_RDWR | O_CLOEXEC);

    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (nothing < 0 || dup2(nothing, fd) < 0)
            return -1;
    return prctl(PR_SET_NAME, name, 0, 0, 0);
}
