#pragma once

/* Makes the mount at `path` read-only, adding the MS_* flags `extra`. Returns 0, or -1 and errno.
 */
int mount_make_read_only(const char *path, unsigned long extra);
