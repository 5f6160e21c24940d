/* Landlock gives all of /proc or none, and all would show other processes' arguments. So the server
 * gets none, and init opens for it the files of its own processes, and a few about the machine. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "init/mediator/call.h"

static const char *const ABOUT_THE_MACHINE[] = {
    "",     ".",   "cpuinfo", "filesystems", "loadavg", "meminfo",
    "stat", "sys", "uptime",  "version",     "vmstat",  NULL,
};

/* A link, such as fd/1 or exe, leads out of /proc, and Landlock judges where it ends. */
static long open_beneath(const Call *call, int folder, const char *path, int flags)
{
    const struct open_how how = {
        .flags = (unsigned)(O_RDONLY | O_CLOEXEC | (flags & (O_DIRECTORY | O_NONBLOCK))),
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
    };
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, folder, *path ? path : ".", &how, sizeof how);

    return fd < 0 ? PASS_ON : call_give_fd(call, fd, flags & O_CLOEXEC);
}

static long open_of_process(const Call *call, pid_t pid, const char *rest, int flags)
{
    const InitSettings *settings = call->mediator->settings;
    char folder[16];

    text_format(folder, sizeof folder, "%d", pid);

    /* Opened first: if the number is given out again meanwhile, this leads nowhere. */
    AUTO_CLOSE int fd = openat(call->mediator->family->proc_fd, folder, O_PATH | O_CLOEXEC);

    if (fd < 0 || !is_traced_by_us(call, pid) || text_equal(path_name(rest), "mem") ||
        (settings->forbids_network && strstr(rest, "net/")))
        return PASS_ON;
    return open_beneath(call, fd, rest, flags);
}

static long open_below(const Call *call, const char *path, int flags)
{
    const char *rest = path + strcspn(path, "/");
    char first[16];

    if (path_has_dot_dot(path) ||
        !text_format(first, sizeof first, "%.*s", (int)(rest - path), path))
        return PASS_ON;
    rest += strspn(rest, "/");
    if (text_equal(first, "thread-self"))
        return open_of_process(call, call->thread, rest, flags);
    if (text_equal(first, "self"))
        return open_of_process(call, (pid_t)call_status(call, "Tgid:", 10), rest, flags);
    if (text_equal(first, "mounts") || text_equal(first, "net"))
        return open_of_process(call, call->thread, path, flags);
    if (first[0] && !first[strspn(first, "0123456789")])
        return open_of_process(call, (pid_t)strtol(first, NULL, 10), rest, flags);
    if (text_is_one_of(first, ABOUT_THE_MACHINE) && (!*rest || text_equal(first, "sys")))
        return open_beneath(call, call->mediator->family->proc_fd, path, flags);
    return PASS_ON;
}

long open_in_proc(const Call *call, const Name *name, int flags)
{
    char path[128] = "";
    char link[48];

    if (flags & (O_ACCMODE | O_CREAT | O_TRUNC))
        return PASS_ON;
    if (name->text[0] != '/' && name->folder != AT_FDCWD) {
        text_format(link, sizeof link, "%d/fd/%d", call->thread, name->folder);
        if (readlinkat(call->mediator->family->proc_fd, link, path, sizeof path / 2) < 0)
            return PASS_ON;
    }

    size_t length = strlen(path);

    if (!text_format(path + length, sizeof path - length, "%s%s", length ? "/" : "", name->text))
        return PASS_ON;

    const char *below = path_below(path, "/proc");

    return below ? open_below(call, below, flags) : PASS_ON;
}
