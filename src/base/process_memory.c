#include "base/process_memory.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "base/text.h"

enum {
    SMALLEST_PAGE = 4096
};

int process_read(int proc_fd, pid_t thread, uint64_t address, void *bytes, size_t size)
{
    const struct iovec ours = {bytes, size};
    const struct iovec theirs = {(void *)(uintptr_t)address, size};
    ssize_t got = process_vm_readv(thread, &ours, 1, &theirs, 1, 0);
    char path[32];

    /* Older containers' seccomp profiles refuse that call. */
    if (got < 0 && errno != EFAULT) {
        text_format(path, sizeof path, "%d/mem", thread);

        AUTO_CLOSE int fd = openat(proc_fd, path, O_RDONLY | O_CLOEXEC);

        if (fd < 0)
            return -EACCES;
        got = pread(fd, bytes, size, (off_t)address);
    }
    return got == (ssize_t)size ? 0 : -EFAULT;
}

int process_read_text(int proc_fd, pid_t thread, uint64_t address, char *text, size_t size)
{
    /* A page at a time, since the one after the text's end may not be mapped. */
    for (size_t at = 0, part = 0; at < size; at += part) {
        part = MIN(size - at, SMALLEST_PAGE - (address + at) % SMALLEST_PAGE);

        int result = process_read(proc_fd, thread, address + at, text + at, part);

        if (result < 0 || memchr(text + at, '\0', part))
            return result;
    }
    return -ENAMETOOLONG;
}
