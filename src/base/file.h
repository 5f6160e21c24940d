#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

/* Opens `path` without following a link in any component. Returns the descriptor, or -1 and errno.
 * A relative path cannot leave `dir_fd`. The descriptor closes on exec. */
int open_no_links(int dir_fd, const char *path, int flags, mode_t mode);

/* Opens `path` as a process whose root is `root_fd` would, links and all. */
int open_in_root(int root_fd, const char *path, int flags);

/* Opens for reading a path whose links a server may have made. A device, a FIFO and the files of
 * /proc, which have no size, can act on being opened or read: they are EINVAL, as is an empty file.
 */
int open_regular(const char *path);

/* Opens the folder `name` in `dir_fd`, making it first if need be. A link there is an error. */
int dir_ensure_beneath(int dir_fd, const char *name, mode_t mode, int *ret_fd, Error *err);

/* Makes a folder and its missing parents, following links. Only for paths that the user owns. */
int dir_ensure_path(const char *path, mode_t mode, Error *err);

/* Gives a folder's owner all rights to it back. `fd` may be O_PATH. Returns 0, or -1 and errno. */
int dir_unlock(int fd);

/* Adds the names in a folder, sorted. More than `limit` of them is E2BIG. */
int dir_list(int dir_fd, const char *path, size_t limit, StrList *names, Error *err);

/* Read to the end, and add a NUL. More than `limit` bytes is EFBIG. `ret_size` may be NULL.
 * file_read takes only regular files, so that a planted FIFO cannot make it wait. */
int fd_read_all(int fd, size_t limit, char **ret_text, size_t *ret_size, Error *err);
int file_read(int dir_fd, const char *path, size_t limit, char **ret_text, size_t *ret_size,
              Error *err);

/* Returns 0, or -1 and errno. */
int fd_write_all(int fd, const void *bytes, size_t size);

/* Writes to a file that exists, such as one in /proc or a cgroup. */
int file_write_existing(int dir_fd, const char *path, const char *text, Error *err);

/* Puts a file of mode 0600 in place of `name`, so that a reader sees all of it or the old one. */
int file_replace(int dir_fd, const char *name, const void *bytes, size_t size, Error *err);

/* The same without waiting for the disk, for a file that a power cut may leave empty. */
int file_replace_hastily(int dir_fd, const char *name, const void *bytes, size_t size, Error *err);

typedef typeof(file_replace) FileReplacer;

/* flock() that waits for a bounded time, and then fails with EWOULDBLOCK. */
int fd_lock(int fd, int kind, unsigned timeout_ms);

enum {
    LOCK_PATIENCE_MS = 10000
};

/* An unnamed file that holds `bytes`, positioned at its start. */
int memory_file(const void *bytes, size_t size, int *ret_fd, Error *err);

/* Closes every descriptor from 3 up, but `keep`. Returns 0, or -1 and errno. */
int close_fds_except(int keep);

/* For a fork that lives on: names it, and leaves it /dev/null as its standard streams and no other
 * descriptor but `kept`. A client waits for the last holder of its pipes. */
int become_helper(const char *name, const int *kept, size_t count);
