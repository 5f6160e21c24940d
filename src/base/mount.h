#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Makes the mount at `path` read-only, adding the MS_* flags `extra`. Returns 0, or -1 and errno.
 */
int mount_make_read_only(const char *path, unsigned long extra);

/* mountinfo writes a space, tab, line end or backslash as \ooo. This undoes that in place. */
char *mount_unescape(char *text);

/* Adds the mount points that a mountinfo file lists. */
int mount_points_read(int dir_fd, const char *path, StrList *points, Error *err);
