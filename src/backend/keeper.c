#include "backend/keeper.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/confine.h"
#include "base/file.h"
#include "base/mount.h"
#include "base/path.h"
#include "base/text.h"

/* The first one only says that the keeper is in place. */
typedef struct {
    size_t mount;
    int error;
    bool was_absent;
} News;

typedef struct {
    const Mount *mount;
    size_t index;
    int watch; /* On its folder. */
    bool is_absent;
} Guard;

typedef struct {
    Guard *items; /* Each folder comes before what it holds. */
    size_t count;
    int watcher;
    int supervisor;
    int root; /* The sandbox's, where it cannot be joined and only be watched; else -1. */
} Guards;

enum {
    START_TIMEOUT_MS = 10000,
    END_TIMEOUT_MS = 1000,
    WATCHED_PERIOD_MS = 5000,
    UNWATCHED_PERIOD_MS = 500,
};

/* Only in the host's own folders does anything get replaced. */
static bool is_kept(const Mounts *mounts, const Mount *mount)
{
    const Mount *holder = mounts_holder(mounts, mount->target);

    return mount_is_host_bind(holder) &&
           (mount->kind == MOUNT_MASK || mount->role == ROLE_ANCHOR ||
            (mount->kind == MOUNT_BIND && !mount->writable && holder->writable));
}

static int put_back(const Mount *guard, bool is_folder)
{
    const char *target = guard->target;

    if (guard->kind == MOUNT_MASK && is_folder)
        return mount("tmpfs", target, "tmpfs", MS_RDONLY | MS_NOSUID | MS_NODEV, "mode=755");
    if (mount(guard->kind == MOUNT_MASK ? "/dev/null" : target, target, NULL, MS_BIND | MS_REC,
              NULL) < 0)
        return -1;
    return guard->writable ? 0 : mount_make_read_only(target, MS_NODEV);
}

static void tell(int supervisor, News news)
{
    if (send(supervisor, &news, sizeof news, MSG_NOSIGNAL) < 0 || news.error)
        _exit(0);
}

static int look_at(const Guards *guards, const char *target, struct statx *ret)
{
    if (guards->root < 0)
        return statx(AT_FDCWD, target, AT_SYMLINK_NOFOLLOW, STATX_TYPE, ret);

    AUTO_CLOSE int fd = open_in_root(guards->root, target, O_PATH | O_NOFOLLOW);

    return fd < 0 ? -1 : statx(fd, "", AT_EMPTY_PATH, STATX_TYPE, ret);
}

/* The watch is set first, so that a change after the look cannot be missed. */
static void tend(const Guards *guards, Guard *guard)
{
    const char *target = guard->mount->target;
    AUTO_FREE char *folder = path_parent(guards->root < 0 ? target : guard->mount->source);
    News news = {.mount = guard->index, .was_absent = guard->is_absent};
    struct statx file;

    guard->watch = inotify_add_watch(guards->watcher, folder,
                                     IN_CREATE | IN_DELETE | IN_MOVED_TO | IN_MOVED_FROM);
    if (look_at(guards, target, &file) < 0)
        news.error = errno;
    else if (file.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return;
    else if (S_ISLNK(file.stx_mode))
        news.error = ELOOP;
    else if (guards->root >= 0)
        news.error = EPERM;
    else
        news.error = put_back(guard->mount, S_ISDIR(file.stx_mode)) < 0 ? errno : 0;
    guard->is_absent = news.error == ENOENT || news.error == ENOTDIR;
    if (!guard->is_absent)
        tell(guards->supervisor, news);
}

/* Returns the time until the next look. Users run out of inotify instances and watches. */
static uint64_t tend_all(const Guards *guards)
{
    bool are_watched = true;

    for (size_t i = 0; i < guards->count; i++) {
        tend(guards, &guards->items[i]);
        are_watched &= guards->items[i].watch >= 0;
    }
    return are_watched ? WATCHED_PERIOD_MS : UNWATCHED_PERIOD_MS;
}

static bool concerns_a_guard(const Guards *guards, const struct inotify_event *event)
{
    for (size_t i = 0; event->len && i < guards->count; i++)
        if (guards->items[i].watch == event->wd &&
            text_equal(path_name(guards->items[i].mount->target), event->name))
            return true;
    return event->mask & IN_Q_OVERFLOW;
}

/* The server's own work in these folders must not cost us a look at every guard. */
static bool read_changes(const Guards *guards)
{
    _Alignas(struct inotify_event) char bytes[16384];
    ssize_t size = read(guards->watcher, bytes, sizeof bytes);

    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const struct inotify_event *)(bytes + at);

        if (concerns_a_guard(guards, event))
            return true;
        at += (ssize_t)(sizeof *event + event->len);
    }
    return false;
}

static int enter(int mount_namespace)
{
    AUTO_CLOSE int owner = ioctl(mount_namespace, NS_GET_USERNS);

    /* EINVAL: it is the one that we are in. */
    if (owner < 0 || (setns(owner, CLONE_NEWUSER) < 0 && errno != EINVAL) ||
        setns(mount_namespace, CLONE_NEWNS) < 0)
        return -1;
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

/* It reads the names of files that the server makes. Landlock would forbid it to mount. */
static int confine(bool is_inside, Error *err)
{
    const uint32_t seeing = CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH);
    AllowList calls = {0};

    allow_basics(&calls);
    ALLOW(&calls, CALL(inotify_add_watch));
    if (is_inside)
        ALLOW(&calls, CALL(mount), CALL(statfs));
    else
        ALLOW(&calls, CALL(openat2));
    return confine_to_calls(&calls, seeing | (is_inside ? CAP_TO_MASK(CAP_SYS_ADMIN) : 0), err);
}

/* A container of a daemon that is root is closed to us. A fallen guard then ends the server. */
static _Noreturn void keep(Guards *guards, const Plan *plan, const int *view)
{
    bool is_inside = enter(view[READY_FD_MOUNTS]) == 0;

    if (!is_inside && (plan->isolation != ISOLATION_CONTAINER || fchdir(view[READY_FD_PROC]) < 0))
        tell(guards->supervisor, (News){.error = errno});
    guards->root = -1;
    if (close_fds_except(guards->supervisor) < 0 ||
        (!is_inside && (guards->root = open("..", O_PATH | O_CLOEXEC)) < 0))
        tell(guards->supervisor, (News){.error = errno});
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        (void)close(fd); /* The client waits for the last holder of its pipes. */
    (void)prctl(PR_SET_NAME, "mcpcage-keeper");
    guards->watcher = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    tell(guards->supervisor, (News){0});
    if (confine(is_inside, &(Error){0}) < 0)
        _exit(EXIT_FAILURE); /* That ends the server. */

    uint64_t next_look = 0;
    struct pollfd watched[] = {{.fd = guards->supervisor, .events = POLLIN},
                               {.fd = guards->watcher, .events = POLLIN}};

    while (!watched[0].revents) {
        uint64_t now = clock_now_ms();

        if ((watched[1].revents && read_changes(guards)) || now >= next_look)
            next_look = now + tend_all(guards);
        if (poll(watched, ARRAY_LEN(watched), (int)(next_look - now)) < 0 && errno != EINTR)
            break;
    }
    _exit(0);
}

static int hear(const Helper *keeper, News *news)
{
    if (!helper_hear(keeper, news, sizeof *news, START_TIMEOUT_MS))
        *news = (News){.mount = SIZE_MAX, .error = ECHILD};
    errno = news->error;
    return news->error ? -1 : 0;
}

int keeper_start(const Plan *plan, const Sandbox *sandbox, Helper *keeper, Error *err)
{
    Guards guards = {0};
    News first;

    for (size_t i = 0; plan_has_own_tree(plan) && i < plan->mounts.count; i++)
        if (is_kept(&plan->mounts, &plan->mounts.items[i]))
            *LIST_APPEND(&guards) = (Guard){.mount = &plan->mounts.items[i], .index = i};

    AUTO_FREE Guard *owned = guards.items;

    if (!owned)
        return 0;

    pid_t child = helper_fork(keeper);

    guards.supervisor = keeper->fd;
    if (child == 0)
        keep(&guards, plan, sandbox->view.fds);
    if (child < 0 || hear(keeper, &first) < 0)
        return error_errno(err, "cannot watch over the guarded files");
    return 0;
}

int keeper_read(const Helper *keeper, const Plan *plan, const Mount **ret, bool *ret_was_absent,
                Error *err)
{
    News news;
    int result = hear(keeper, &news);

    if (news.mount >= plan->mounts.count)
        return error_set(err, ECHILD, "the process that watches over the guarded files has died");
    *ret = &plan->mounts.items[news.mount];
    *ret_was_absent = news.was_absent;
    if (result < 0)
        return error_errno(err, "%s was replaced, and cannot be guarded again", (*ret)->target);
    return 0;
}

void keeper_dismiss(Helper *keeper)
{
    close_fd(&keeper->fd);
}

void keeper_end(Helper *keeper)
{
    helper_end(keeper, END_TIMEOUT_MS);
}
