#include "backend/devices.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/mount.h"
#include "base/path.h"

/* The same as in bubblewrap's own /dev. The numbers are fixed in the kernel. */
static const struct {
    const char *name;
    unsigned major, minor;
} NODES[] = {{"null", 1, 3},   {"zero", 1, 5},    {"full", 1, 7},
             {"random", 1, 8}, {"urandom", 1, 9}, {"tty", 5, 0}};

static const struct {
    const char *name, *content;
} LINKS[] = {
    {"fd", "/proc/self/fd"}, {"stdin", "fd/0"},    {"stdout", "fd/1"},
    {"stderr", "fd/2"},      {"ptmx", "pts/ptmx"},
};

static bool fill(const char *folder)
{
    AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    mode_t mask = umask(0);
    bool is_whole = fd >= 0 && mkdirat(fd, "pts", 0755) == 0 && mkdirat(fd, "shm", 0755) == 0;

    for (size_t i = 0; is_whole && i < ARRAY_LEN(NODES); i++)
        is_whole = mknodat(fd, NODES[i].name, S_IFCHR | 0666,
                           makedev(NODES[i].major, NODES[i].minor)) == 0;
    for (size_t i = 0; is_whole && i < ARRAY_LEN(LINKS); i++)
        is_whole = symlinkat(LINKS[i].content, fd, LINKS[i].name) == 0;
    umask(mask);
    return is_whole;
}

bool devices_make(const char *folder)
{
    AUTO_FREE char *pts = path_join(folder, "pts");

    return mkdir(folder, 0755) == 0 &&
           mount("tmpfs", folder, "tmpfs", MS_NOSUID, "mode=755") == 0 && fill(folder) &&
           mount("devpts", pts, "devpts", MS_NOSUID | MS_NOEXEC,
                 "newinstance,ptmxmode=0666,mode=620") == 0 &&
           mount_make_read_only(folder, 0) == 0;
}

int devices_seal(Error *err)
{
    /* In a container, each node may be a mount of its own. */
    static const char *const paths[] = {
        "/dev", "/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero",
    };

    for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
        struct statvfs status;

        if (statvfs(paths[i], &status) < 0 || (status.f_flag & ST_RDONLY))
            continue;
        if (mount_make_read_only(paths[i], 0) < 0 &&
            (mount(paths[i], paths[i], NULL, MS_BIND | MS_REC, NULL) < 0 ||
             mount_make_read_only(paths[i], 0) < 0))
            return error_errno(err, "cannot protect %s", paths[i]);
    }
    return 0;
}
