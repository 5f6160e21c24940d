#include "init/mediator/call.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/process_memory.h"
#include "base/text.h"

int call_read(const Call *call, uint64_t address, void *bytes, size_t size)
{
    return process_read(call->mediator->family->proc_fd, call->thread, address, bytes, size);
}

int call_read_text(const Call *call, uint64_t address, char *text, size_t size)
{
    return process_read_text(call->mediator->family->proc_fd, call->thread, address, text, size);
}

long proc_field(int proc_fd, pid_t pid, const char *file, const char *key, int base)
{
    char text[1024] = "\n"; /* The kernel escapes line ends in a process's name. */
    char path[64];
    char line[32];

    text_format(path, sizeof path, "%d/%s", pid, file);
    text_format(line, sizeof line, "\n%s", key);

    AUTO_CLOSE int fd = openat(proc_fd, path, O_RDONLY | O_CLOEXEC);
    const char *at = fd >= 0 && read(fd, text + 1, sizeof text - 2) > 0 ? strstr(text, line) : NULL;

    return at ? strtol(at + strlen(line), NULL, base) : -1;
}

long call_status(const Call *call, const char *key, int base)
{
    return proc_field(call->mediator->family->proc_fd, call->thread, "status", key, base);
}

bool is_traced_by_us(const Call *call, pid_t pid)
{
    const Family *family = call->mediator->family;

    return pid > 0 &&
           proc_field(family->proc_fd, pid, "status", "TracerPid:", 10) == family->tree.root;
}

void call_adopt_umask(const Call *call)
{
    long mask = call_status(call, "Umask:", 8);

    umask(mask < 0 ? S_IRWXG | S_IRWXO : (mode_t)mask);
}

static long add_fd(const Call *call, uint32_t how, int number, int fd, bool closes_on_exec)
{
    struct seccomp_notif_addfd request = {
        .id = call->id,
        .flags = how,
        .srcfd = (uint32_t)fd,
        .newfd = (uint32_t)number,
        .newfd_flags = closes_on_exec ? O_CLOEXEC : 0,
    };

    return result_of(ioctl(call->mediator->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
}

long call_give_fd(const Call *call, int fd, bool closes_on_exec)
{
    return add_fd(call, 0, 0, fd, closes_on_exec);
}

long call_replace_fd(const Call *call, int number, int fd, bool closes_on_exec)
{
    return MIN(add_fd(call, SECCOMP_ADDFD_FLAG_SETFD, number, fd, closes_on_exec), 0);
}
