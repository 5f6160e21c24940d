#include "backend/keeper.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/mount.h"
#include "base/path.h"
#include "base/process.h"

/* The first one only says that the keeper is in place. */
typedef struct {
    size_t mount;
    int error;
} News;

enum {
    START_TIMEOUT_MS = 10000,
    END_TIMEOUT_MS = 1000
};

/* Only in the host's own folders does anything get replaced. */
static bool is_kept(const Mounts *mounts, const Mount *mount)
{
    const Mount *holder = mounts_holder(mounts, mount->target);

    return mount_is_host_bind(holder) &&
           (mount->kind == MOUNT_MASK ||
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
    return mount_make_read_only(target, MS_NODEV);
}

static int look_at(const char *path, struct statx *ret)
{
    return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE, ret);
}

/* Returns 1 if the guard was put back, 0 if there was nothing to do, or -1 and errno. */
static int tend(const Mount *guard)
{
    struct statx file;

    if (look_at(guard->target, &file) < 0)
        return errno == ENOENT ? 0 : -1;
    if (file.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return 0;
    if (S_ISLNK(file.stx_mode)) {
        errno = ELOOP;
        return -1;
    }
    if (put_back(guard, S_ISDIR(file.stx_mode)) < 0)
        return errno == ENOENT ? 0 : -1;
    /* Swapped for a link meanwhile, or replaced again: either way the folder's watch has fired. */
    return 1;
}

static int enter(int mount_namespace)
{
    AUTO_CLOSE int owner = ioctl(mount_namespace, NS_GET_USERNS);

    if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0 || setns(mount_namespace, CLONE_NEWNS) < 0)
        return -1;
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

/* Returns a descriptor that is readable once a guard's folder has gained an entry, or -1. */
static int watch_folders(const Mounts *mounts)
{
    AUTO_CLOSE int watcher = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

    for (size_t i = 0; watcher >= 0 && i < mounts->count; i++) {
        AUTO_FREE char *folder = path_parent(mounts->items[i].target);

        if (is_kept(mounts, &mounts->items[i]) &&
            inotify_add_watch(watcher, folder, IN_CREATE | IN_MOVED_TO) < 0)
            return -1;
    }
    return take_fd(&watcher);
}

static void tell(int supervisor, size_t mount, int error)
{
    const News news = {.mount = mount, .error = error};

    if (send(supervisor, &news, sizeof news, MSG_NOSIGNAL) < 0 || error)
        _exit(0);
}

static _Noreturn void keep(const Mounts *mounts, int mount_namespace, int supervisor)
{
    if (enter(mount_namespace) < 0 || close_fds_except(supervisor) < 0)
        tell(supervisor, 0, errno);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        (void)close(fd); /* The client waits for the last holder of its pipes. */

    /* Users run out of inotify instances, and a watch goes when its folder is replaced. So the
     * guards are looked at now and then as well. */
    int watcher = watch_folders(mounts);
    struct pollfd watched[] = {{.fd = supervisor, .events = POLLIN},
                               {.fd = watcher, .events = POLLIN}};
    char events[4096];

    tell(supervisor, 0, 0);
    while (!watched[0].revents) {
        for (size_t i = 0; i < mounts->count; i++) {
            int result = is_kept(mounts, &mounts->items[i]) ? tend(&mounts->items[i]) : 0;

            if (result)
                tell(supervisor, i, result < 0 ? errno : 0);
        }
        if (poll(watched, ARRAY_LEN(watched), watcher < 0 ? 500 : 5000) < 0 && errno != EINTR)
            break;
        if (watched[1].revents && read(watcher, events, sizeof events) < 0 && errno != EAGAIN)
            break;
    }
    _exit(0);
}

static int hear(int fd, News *news)
{
    struct pollfd readable = {.fd = fd, .events = POLLIN};

    if (TEMP_FAILURE_RETRY(poll(&readable, 1, START_TIMEOUT_MS)) <= 0 ||
        recv(fd, news, sizeof *news, 0) != sizeof *news)
        *news = (News){.mount = SIZE_MAX, .error = ECHILD};
    errno = news->error;
    return news->error ? -1 : 0;
}

int keeper_start(const Plan *plan, const Sandbox *sandbox, Keeper *ret, Error *err)
{
    __attribute__((cleanup(keeper_end))) Keeper keeper = KEEPER_NONE;
    bool is_needed = false;
    News first;
    int ends[2];

    for (size_t i = 0; i < plan->mounts.count && !is_needed; i++)
        is_needed = is_kept(&plan->mounts, &plan->mounts.items[i]);
    *ret = KEEPER_NONE;
    if (!is_needed)
        return 0;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot watch over the guarded files");
    keeper.fd = ends[0];

    AUTO_CLOSE int keeper_end_fd = ends[1];
    pid_t child = fork();

    if (child == 0)
        keep(&plan->mounts, sandbox->view.fds[READY_FD_MOUNTS], keeper_end_fd);
    keeper.pid = child > 0 ? child : 0;
    close_fd(&keeper_end_fd);
    if (child < 0 || hear(keeper.fd, &first) < 0)
        return error_errno(err, "cannot watch over the guarded files");
    *ret = keeper;
    keeper.pid = 0;
    take_fd(&keeper.fd);
    return 0;
}

int keeper_read(const Keeper *keeper, const Plan *plan, const Mount **ret, Error *err)
{
    News news;
    int result = hear(keeper->fd, &news);

    if (news.mount >= plan->mounts.count)
        return error_set(err, ECHILD, "the process that watches over the guarded files has died");
    *ret = &plan->mounts.items[news.mount];
    if (result < 0)
        return error_errno(err, "%s was replaced, and cannot be guarded again", (*ret)->target);
    return 0;
}

void keeper_end(Keeper *keeper)
{
    close_fd(&keeper->fd);
    if (keeper->pid)
        process_reap(keeper->pid, END_TIMEOUT_MS);
    keeper->pid = 0;
}
