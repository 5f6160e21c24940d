/* From a path in the caller's memory to a descriptor of init's own, and the rule for what it holds.
 * The rule goes by the kernel's name for that descriptor, so no link can mislead it. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "init/mediator/call.h"

#define SHARED_MEMORY "/dev/shm/"
#define OWN_DESCRIPTORS "/proc/self/fd/"
#define DELETED " (deleted)"

Handle handle_of(int fd)
{
    Handle handle;

    text_format(handle.text, sizeof handle.text, OWN_DESCRIPTORS "%d", fd);
    return handle;
}

void spot_close(Spot *spot)
{
    close_fd(&spot->fd);
}

int name_read(const Call *call, uint64_t folder, uint64_t address, Name *ret)
{
    const InitSettings *settings = call->mediator->settings;
    char asked[PATH_MAX];
    int result = call_read_text(call, address, asked, sizeof asked);

    if (result < 0)
        return result;
    ret->folder = (int)folder;
    /* The C library keeps semaphores there, and the host's folder is shared with other programs. */
    ret->is_redirected = settings->kind == SANDBOX_LANDLOCKED &&
                         text_starts_with(asked, SHARED_MEMORY) &&
                         !access_rule(&call->mediator->access, asked)->rights;

    bool fits = ret->is_redirected
                    ? text_format(ret->text, sizeof ret->text, "%s/" SCRATCH_SHM "/%s",
                                  settings->scratch, asked + strlen(SHARED_MEMORY))
                    : text_copy(ret->text, sizeof ret->text, asked);

    return fits ? 0 : -ENAMETOOLONG;
}

static int borrow(const Call *call, int number)
{
    char path[48];

    if (number == AT_FDCWD)
        text_format(path, sizeof path, "%d/cwd", call->thread);
    else
        text_format(path, sizeof path, "%d/fd/%d", call->thread, number);

    int fd = openat(call->mediator->family->proc_fd, path, O_PATH | O_CLOEXEC);

    return fd < 0 && errno == ENOENT ? -EBADF : (int)result_of(fd);
}

/* Libraries name a descriptor this way where a call has no form that takes one. Gives its number
 * and what follows that in `path`, or -1. */
static int descriptor_named(const char *path, const char **ret_rest)
{
    if (!text_starts_with(path, OWN_DESCRIPTORS))
        return -1;

    const char *digits = path + strlen(OWN_DESCRIPTORS);
    size_t length = strspn(digits, "0123456789");

    *ret_rest = digits + length;
    return length && length < 10 ? (int)strtol(digits, NULL, 10) : -1;
}

/* The links in /proc/self would lead to init's own files. */
static int follow(const Call *call, int folder, const char *path, int flags)
{
    const struct open_how how = {.flags = (unsigned)(O_PATH | O_CLOEXEC | flags),
                                 .resolve = RESOLVE_NO_MAGICLINKS};
    const char *rest = "";
    int named = descriptor_named(path, &rest);

    if (named >= 0 && !*rest && !(flags & O_NOFOLLOW))
        return borrow(call, named);
    if (named >= 0 && *rest == '/') {
        folder = named;
        rest += strspn(rest, "/");
        path = *rest ? rest : ".";
    }

    AUTO_CLOSE int start = path[0] == '/' ? AT_FDCWD : borrow(call, folder);

    if (path[0] != '/' && start < 0)
        return start;
    return (int)result_of(syscall(SYS_openat2, start, path, &how, sizeof how));
}

/* Takes over `fd`, which may be a negated errno. */
static int locate(int fd, Spot *spot)
{
    if (fd < 0)
        return fd;
    spot->fd = fd;

    ssize_t length = readlink(handle_of(fd).text, spot->path, sizeof spot->path);

    if (length <= 0 || length == sizeof spot->path)
        return -ENAMETOOLONG;
    spot->path[length] = '\0';
    return 0;
}

int spot_of_file(const Call *call, const Name *name, int flags, Spot *ret)
{
    const Access *access = &call->mediator->access;
    int fd =
        !name->text[0] && (flags & AT_EMPTY_PATH)
            ? borrow(call, name->folder)
            : follow(call, name->folder, name->text, flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0);
    int result = locate(fd, ret);

    if (result < 0)
        return result;
    ret->rule = access_rule(access, ret->path);
    /* A guarded file that the host has replaced lives on under this name. */
    if (text_ends_with(ret->path, DELETED)) {
        ret->path[strlen(ret->path) - strlen(DELETED)] = '\0';

        const Rule *former = access_rule(access, ret->path);

        if (ret->rule->rights & ~former->rights)
            ret->rule = former;
    }
    return 0;
}

int spot_of_place(const Call *call, const Name *name, Spot *ret)
{
    char folder[PATH_MAX];
    size_t end = strlen(name->text);

    if (!end)
        return -ENOENT;
    while (end && name->text[end - 1] == '/')
        end--;

    size_t start = end;

    while (start && name->text[start - 1] != '/')
        start--;
    ret->leaf = name->text + start;
    if (end - start <= 2 && strspn(ret->leaf, ".") == end - start)
        return -EINVAL;
    text_format(folder, sizeof folder, "%.*s.", (int)start, name->text);

    int result = locate(follow(call, name->folder, folder, O_DIRECTORY), ret);

    if (result < 0)
        return result;

    size_t length = text_equal(ret->path, "/") ? 0 : strlen(ret->path);

    if (!text_format(ret->path + length, sizeof ret->path - length, "/%.*s", (int)(end - start),
                     ret->leaf))
        return -ENAMETOOLONG;
    ret->rule = access_rule(&call->mediator->access, ret->path);
    return 0;
}
