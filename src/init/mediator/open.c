/* Opens what a rule allows and Landlock does not. Everything else is Landlock's to judge. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "init/mediator/call.h"

static uint64_t rights_needed(int flags)
{
    bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);

    return ALLOW_READ | (writes ? ALLOW_WRITE : 0);
}

/* Landlock's rule for a single file is lost when the host replaces it, as with resolv.conf. */
static bool may_be_single_file(const Access *access, const char *path)
{
    const char *leaf = path_name(path);

    for (size_t i = 0; i < access->count; i++)
        if (!access->items[i].is_folder && !(access->items[i].rights & ALLOW_DEVICES) &&
            text_equal(path_name(access->items[i].path), leaf))
            return true;
    return text_starts_with(path, "/etc/");
}

/* A grant can hold a /proc, as a chroot's folder does. There, `self` would be init. */
static bool may_be_in_proc(const Spot *spot)
{
    struct statfs system;

    return fstatfs(spot->fd, &system) < 0 || system.f_type == PROC_SUPER_MAGIC;
}

static bool is_ours_to_open(const Name *name, const Spot *spot, int flags)
{
    const Rule *rule = spot->rule;
    uint64_t needed = rights_needed(flags);

    if (needed & ~rule->rights)
        return false;
    return (name->is_redirected || (needed & ~rule->kernel) ||
            (!rule->is_folder && needed == ALLOW_READ)) &&
           !may_be_in_proc(spot);
}

/* Without O_NONBLOCK, a lease on the file would keep init waiting. */
static long open_and_give(const Call *call, int folder, const char *path, int flags, int asked)
{
    AUTO_CLOSE int fd = openat(folder, path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                               (mode_t)call->args[3] & ALLPERMS);

    if (fd < 0 || fcntl(fd, F_SETFL, asked) < 0)
        return -errno;
    return call_give_fd(call, fd, asked & O_CLOEXEC);
}

/* Programs go on without settings that are absent, and stop at unreadable ones. git stops at both
 * once it has seen that the file exists. */
static long withhold_settings(const Call *call, const Name *name, int flags)
{
    if (!text_equal(name->text, "/etc/gitconfig"))
        return -ENOENT;
    return open_and_give(call, AT_FDCWD, "/dev/null", O_RDONLY, flags);
}

static long open_existing(const Call *call, const Name *name, const Spot *spot, int flags)
{
    struct stat status;

    if (!spot->rule->rights && (flags & O_DIRECTORY))
        return open_way(call, spot->path, flags);
    if (!spot->rule->rights && text_starts_with(name->text, "/etc/") &&
        rights_needed(flags) == ALLOW_READ)
        return withhold_settings(call, name, flags);
    if (!is_ours_to_open(name, spot, flags) || fstat(spot->fd, &status) < 0)
        return PASS_ON;
    if ((flags & O_CREAT) && (flags & O_EXCL))
        return -EEXIST;
    /* Opening a FIFO waits for its other end, and init must not. */
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return PASS_ON;
    if ((flags & O_TMPFILE) == O_TMPFILE)
        call_adopt_umask(call);
    return open_and_give(call, AT_FDCWD, handle_of(spot->fd).text, flags & ~(O_CREAT | O_NOFOLLOW),
                         flags);
}

static long create(const Call *call, const Name *name, int flags)
{
    AUTO_SPOT Spot place = SPOT_NONE;

    if (spot_of_place(call, name, &place) < 0 || !is_ours_to_open(name, &place, O_RDWR) ||
        access_is_pinned(&call->mediator->access, place.path))
        return PASS_ON;
    call_adopt_umask(call);

    long result = open_and_give(call, place.fd, place.leaf, flags | O_EXCL, flags);

    /* A link that leads nowhere, which is not ours to follow. */
    return result == -EEXIST && !(flags & O_EXCL) ? PASS_ON : result;
}

long handle_open(const Call *call)
{
    const Access *access = &call->mediator->access;
    int flags = (int)call->args[2];
    bool creates = flags & O_CREAT;
    uint64_t wanted = rights_needed(flags) | (creates ? ALLOW_WRITE : 0);
    AUTO_SPOT Spot file = SPOT_NONE;
    Name name;

    if (name_read(call, call->args[0], call->args[1], &name) < 0)
        return PASS_ON;

    long result = open_in_proc(call, &name, flags);

    if (result != PASS_ON ||
        !(name.is_redirected || (flags & O_DIRECTORY) || (access->withheld & wanted) ||
          may_be_single_file(access, name.text)))
        return result;

    bool follows = !(flags & O_NOFOLLOW) && !(creates && (flags & O_EXCL));

    result = spot_of_file(call, &name, follows ? 0 : AT_SYMLINK_NOFOLLOW, &file);
    if (result == 0)
        return open_existing(call, &name, &file, flags);
    if (result == -ENOENT && creates)
        return create(call, &name, flags);
    return name.is_redirected ? result : PASS_ON;
}
