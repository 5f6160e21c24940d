#include "base/mount.h"

#include <stddef.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/file.h"

int mount_make_read_only(const char *path, unsigned long extra)
{
    struct statvfs status;

    if (statvfs(path, &status) < 0)
        return -1;

    /* A user namespace may not drop these. ST_* and MS_* agree on them; atime flags stay as is. */
    unsigned long kept = status.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);

    return mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | kept | extra, NULL);
}

char *mount_unescape(char *text)
{
    char *out = text;

    for (const char *in = text; *in; out++) {
        if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 4;
        } else {
            *out = *in++;
        }
    }
    *out = '\0';
    return text;
}

int mount_points_read(int dir_fd, const char *path, StrList *points, Error *err)
{
    AUTO_STRLIST StrList lines = {0};
    AUTO_FREE char *text = NULL;

    if (file_read(dir_fd, path, 64 << 20, &text, NULL, err) < 0)
        return -1;
    strlist_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        AUTO_STRLIST StrList fields = {0};

        strlist_split(&fields, lines.items[i], " ");
        if (fields.count > 4)
            strlist_add(points, mount_unescape(fields.items[4]));
    }
    return 0;
}
