#include "base/mount.h"

#include <stddef.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

int mount_make_read_only(const char *path, unsigned long extra)
{
    struct statvfs status;

    if (statvfs(path, &status) < 0)
        return -1;

    /* A user namespace may not drop these. ST_* and MS_* agree on them; atime flags stay as is. */
    unsigned long kept = status.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);

    return mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | kept | extra, NULL);
}
