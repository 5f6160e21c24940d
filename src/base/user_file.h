/* Changing a file that belongs to the user, and that another program may write at any time. */
#pragma once

#include <stddef.h>
#include <sys/stat.h>

#include "base/error.h"

/* The error's code where the file is no longer as it was read. */
#define USER_FILE_CHANGED ESTALE

typedef struct {
    char *path; /* As it was named. */
    char *real; /* With its links resolved. */
    char *text; /* Followed by a NUL. */
    size_t size;
    struct stat status;
} UserFile;

/* The error's code is ENOENT where there is no such file. */
int user_file_read(const char *path, size_t limit, UserFile *ret, Error *err);

/* Replaces the content, unless it has changed since it was read. Links to the file, its mode, its
 * owner and its extended attributes stay. A reader sees the old content or the new, except where a
 * new file could not take the old one's place: one with a second hard link, one that is a mount
 * point, one in a read-only folder and one of another owner are written in place. */
int user_file_replace(const UserFile *file, const char *text, size_t size, Error *err);

/* Makes a file of mode 0600, and the folders on its way. One that is there counts as changed. */
int user_file_create(const char *path, const char *text, size_t size, Error *err);

/* Removes the drafts that killed processes have left beside the file. A write does so too. */
void user_file_sweep(const UserFile *file);

void user_file_clear(UserFile *file);

#define AUTO_USER_FILE __attribute__((cleanup(user_file_clear)))
