#include "backend/container/audit.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/mount.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/container.h"
#include "plan/system.h"

enum {
    MAX_DEVICES = 4096
};

static const char *const USUAL_DEVICES[] = {
    "core", "fd",     "full",  "mqueue", "null", "ptmx",    "pts",  "random",
    "shm",  "stderr", "stdin", "stdout", "tty",  "urandom", "zero", NULL,
};

static const char *const ENGINE_FILES[] = {"/etc/hostname", "/etc/hosts", "/etc/resolv.conf",
                                           "/run/.containerenv"};

typedef struct {
    const Fit *fit;
    int root;
    StrList places;       /* For each of the plan's mounts, where the image's links led it. */
    StrList engine_files; /* Likewise. */
} Audit;

static void audit_clear(Audit *audit)
{
    close_fd(&audit->root);
    strlist_clear(&audit->places);
    strlist_clear(&audit->engine_files);
}

static char *real_place(int root, const char *path)
{
    AUTO_CLOSE int fd = open_in_root(root, path, O_PATH);
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
    char real[PATH_MAX] = "";

    return xstrdup(fd >= 0 && readlink(link, real, sizeof real - 1) > 0 ? real : path);
}

/* An engine masks a file with /dev/null, which takes writes to no effect. */
static bool is_writable(int root, const char *path)
{
    AUTO_CLOSE int fd = open_in_root(root, path, O_PATH);
    struct statvfs status;
    struct stat file;

    return fd >= 0 && fstat(fd, &file) == 0 && file.st_rdev != makedev(1, 3) &&
           fstatvfs(fd, &status) == 0 && !(status.f_flag & ST_RDONLY);
}

/* One of the plan's, or one of the host's that came along below a bind. */
static bool is_planned(const Audit *audit, const char *point)
{
    for (size_t i = 0; i < audit->places.count; i++) {
        const Mount *mount = &audit->fit->plan.mounts.items[i];
        const char *below = path_below(point, audit->places.items[i]);
        AUTO_FREE char *source =
            below && mount->kind == MOUNT_BIND ? path_join(mount->source, below) : NULL;

        if ((below && !*below) || (source && strlist_has(&audit->fit->host_mounts, source)))
            return true;
    }
    return false;
}

static bool is_expected(const Audit *audit, const char *point)
{
    const char *device = path_below(point, "/dev");

    if (text_equal(point, "/") || path_is_within(point, "/proc") || is_planned(audit, point) ||
        (device && text_is_one_of(device, USUAL_DEVICES)))
        return true;
    if (container_shares(&audit->fit->plan, SHARE_DEVICES) &&
        (device || path_is_within(point, "/sys")))
        return true;
    return (path_is_within(point, "/sys") || strlist_has(&audit->engine_files, point)) &&
           !is_writable(audit->root, point);
}

static int refuse(const Engine *engine, const char *folder, const char *name, Error *err)
{
    error_fill(err, EPERM, "%s put %s%s into the container, which the policy does not grant",
               engine->name, folder, name);
    return error_mend(err, "take it out of the engine's defaults (%s), or grant that path",
                      engine->is_podman ? "containers.conf, or a hook" : "daemon.json");
}

static int check_devices(const Engine *engine, const Audit *audit, Error *err)
{
    AUTO_STRLIST StrList names = {0};

    if (container_shares(&audit->fit->plan, SHARE_DEVICES))
        return 0;
    if (dir_list(audit->root, "dev", MAX_DEVICES, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++)
        if (!text_is_one_of(names.items[i], USUAL_DEVICES))
            return refuse(engine, "/dev/", names.items[i], err);
    return 0;
}

/* Root's grants and Docker's older volumes are root's, and the server is not. */
static void warn_if_closed(const Engine *engine, const Audit *audit, const Mount *mount,
                           const Notifier *notifier)
{
    const Plan *plan = &audit->fit->plan;
    AUTO_CLOSE int fd = open_in_root(audit->root, mount->target, O_PATH);
    mode_t needed = mount->writable || mount->opens_sockets ? S_IWOTH : S_IROTH;
    struct stat status;

    if (mount->role != ROLE_GRANT || mount->is_implied || fd < 0 || fstat(fd, &status) < 0 ||
        status.st_uid == plan->host_uid || (status.st_mode & needed) ||
        (status.st_gid == plan->host_gid && (status.st_mode & needed << 3)))
        return;

    AUTO_FREE char *message =
        xasprintf("the server is the user %u, who cannot %s %s (%s)", plan->host_uid,
                  needed == S_IWOTH ? "write" : "read", mount->source, mount->why);
    AUTO_FREE char *mend =
        mount->kind == MOUNT_VOLUME
            ? xasprintf("give it to that user: %s run --rm -v %s:/v busybox chown -R %u:%u /v",
                        engine->name, mount->source, plan->inside_uid, plan->inside_gid)
        : geteuid() == 0 ? xasprintf("give it to that user, or add --user %u", status.st_uid)
                         : xstrdup("give it to that user; other groups do not count in there");

    notify(notifier, &(Notice){NOTICE_WARNING, "warning", message, mend, NULL});
}

/* Init goes by the file at each target. For a folder that is bound onto itself, that is the same
 * even if the mount went elsewhere, where it would show the folder without its guards. */
static int check_landing(const Audit *audit, const char *target, Error *err)
{
    AUTO_CLOSE int fd = open_in_root(audit->root, target, O_PATH);
    struct statx place;

    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_TYPE, &place) < 0)
        error_errno(err, "cannot look at %s in the container", target);
    else if (!(place.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        error_fill(err, EPERM, "the mount for %s is not in its place", target);
    else
        return 0;
    return error_mend(err, "check the image's links and modes on that path");
}

/* Init and the watchdog go by what they read in /proc. */
static int find_places(Audit *audit, Error *err)
{
    const Mounts *mounts = &audit->fit->plan.mounts;

    for (size_t i = 0; i < mounts->count; i++) {
        const char *target = mounts->items[i].target;

        if (check_landing(audit, target, err) < 0)
            return -1;
        strlist_take(&audit->places, real_place(audit->root, target));

        const char *place = audit->places.items[i];

        if (text_equal(place, target) || !(system_is_kernel_tree(place) ||
                                           system_is_kernel_tree(target) || text_equal(place, "/")))
            continue;
        error_fill(err, EPERM, "a link in the image leads the mount at %s to %s", target, place);
        return error_mend(err, "do not trust this image");
    }
    return 0;
}

int audit_container(const Engine *engine, const Fit *fit, pid_t init, const Notifier *notifier,
                    Error *err)
{
    AUTO_FREE char *root = xasprintf("/proc/%d/root", init);
    AUTO_FREE char *table = xasprintf("/proc/%d/mountinfo", init);
    __attribute__((cleanup(audit_clear)))
    Audit audit = {.fit = fit, .root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    const Mounts *mounts = &fit->plan.mounts;
    AUTO_STRLIST StrList points = {0};

    if (audit.root < 0)
        return error_errno(err, "cannot look into the container");
    if (find_places(&audit, err) < 0 || mount_points_read(AT_FDCWD, table, &points, err) < 0)
        return -1;
    for (size_t i = 0; i < ARRAY_LEN(ENGINE_FILES); i++)
        strlist_take(&audit.engine_files, real_place(audit.root, ENGINE_FILES[i]));
    for (size_t i = 0; i < points.count; i++)
        if (!is_expected(&audit, points.items[i]))
            return refuse(engine, "", points.items[i], err);
    if (check_devices(engine, &audit, err) < 0)
        return -1;
    for (size_t i = 0; i < mounts->count; i++)
        warn_if_closed(engine, &audit, &mounts->items[i], notifier);
    return 0;
}
