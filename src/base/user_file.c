#include "base/user_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/draft.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define ACL_ATTRIBUTE "system.posix_acl_access"

enum {
    GROWTH_MAX_BYTES = 1 << 20, /* How much more of a changed file is read, to find the line. */
    NOT_BY_RENAMING = 1,
};

int user_file_read(const char *path, size_t limit, UserFile *ret, Error *err)
{
    AUTO_USER_FILE UserFile file = {.path = xstrdup(path), .real = realpath(path, NULL)};
    AUTO_CLOSE int fd =
        file.real ? open_no_links(AT_FDCWD, file.real, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0) : -1;

    if (fd < 0 || fstat(fd, &file.status) < 0)
        return error_errno(err, "cannot read %s", path);
    if (!S_ISREG(file.status.st_mode))
        return error_set(err, EINVAL, "cannot read %s: it is not a regular file", path);
    if (fd_read_all(fd, limit, &file.text, &file.size, err) < 0)
        return error_wrap(err, "cannot read %s", path);
    *ret = (UserFile){TAKE_PTR(file.path), TAKE_PTR(file.real), TAKE_PTR(file.text), file.size,
                      file.status};
    return 0;
}

void user_file_clear(UserFile *file)
{
    free(file->path);
    free(file->real);
    free(file->text);
    *file = (UserFile){0};
}

static int mend_by_retry(Error *err)
{
    return error_mend(err, "it was left as it is; close the program that writes it, and try again");
}

static int mend_by_access(Error *err)
{
    return error_mend_if_none(err, "make that folder yours and writable");
}

/* Checks that `path` leads to what was read. */
static int check_unchanged(const UserFile *file, const char *path, Error *err)
{
    AUTO_USER_FILE UserFile now = {0};
    size_t same = 0;
    size_t line = 1;

    if (user_file_read(path, file->size + GROWTH_MAX_BYTES, &now, err) < 0) {
        if (err->code == EMFILE || err->code == ENFILE)
            return -1;
        err->code = USER_FILE_CHANGED;
        error_add_context(err, "%s changed after it was read", file->path);
        return mend_by_retry(err);
    }
    while (same < file->size && same < now.size && file->text[same] == now.text[same])
        line += file->text[same++] == '\n';
    if (same < file->size || same < now.size)
        error_fill(err, USER_FILE_CHANGED, "%s:%zu: the file changed after it was read", file->path,
                   line);
    else if (now.status.st_mode != file->status.st_mode ||
             now.status.st_uid != file->status.st_uid || now.status.st_gid != file->status.st_gid ||
             now.status.st_nlink != file->status.st_nlink ||
             (path == file->path && !text_equal(now.real, file->real)))
        error_fill(err, USER_FILE_CHANGED, "%s: its mode, owner or links changed after it was read",
                   file->path);
    else
        return 0;
    return mend_by_retry(err);
}

static int overwrite(int fd, const char *text, size_t size)
{
    if (lseek(fd, 0, SEEK_SET) < 0 || fd_write_all(fd, text, size) < 0 ||
        ftruncate(fd, (off_t)size) < 0)
        return -1;
    return fsync(fd);
}

/* A kill between the write and the cut then leaves blank lines at the end, not the old text's. */
static int overwrite_padded(int fd, const char *text, size_t size, size_t old_size)
{
    if (size >= old_size)
        return overwrite(fd, text, size);

    AUTO_FREE char *padded = xcalloc(old_size, 1);

    memcpy(padded, text, size);
    memset(padded + size, '\n', old_size - size);
    if (fd_write_all(fd, padded, old_size) < 0 || ftruncate(fd, (off_t)size) < 0)
        return -1;
    return fsync(fd);
}

static int write_in_place(const UserFile *file, const char *text, size_t size, Error *err)
{
    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, file->real, O_WRONLY | O_NONBLOCK | O_NOCTTY, 0);

    if (fd < 0)
        return error_errno(err, "cannot write %s", file->path);
    if (check_unchanged(file, file->path, err) < 0)
        return -1;
    if (overwrite_padded(fd, text, size, file->size) == 0)
        return 0;
    error_fill_errno(err, "cannot write %s", file->path);
    if (overwrite(fd, file->text, file->size) < 0)
        error_add_mend(err, "its old content could not be put back either, so check it");
    return -1;
}

/* Access lists and security labels are among them. */
static int copy_attributes(const char *from, int to)
{
    AUTO_FREE char *names = xcalloc(XATTR_LIST_MAX + 1, 1);
    AUTO_FREE char *value = xcalloc(XATTR_SIZE_MAX, 1);
    ssize_t length = llistxattr(from, names, XATTR_LIST_MAX);

    if (length < 0)
        return errno == ENOTSUP ? 0 : -1;
    /* The draft has inherited its folder's default list, which the old file may not have. */
    if (fremovexattr(to, ACL_ATTRIBUTE) < 0 && errno != ENODATA && errno != ENOTSUP)
        return -1;
    for (const char *name = names; name < names + length; name += strlen(name) + 1) {
        ssize_t size = lgetxattr(from, name, value, XATTR_SIZE_MAX);

        if (size < 0 || fsetxattr(to, name, value, (size_t)size, 0) < 0)
            return -1;
    }
    return 0;
}

/* Swapping the two lets us look at the old file once nobody can open it any more, which catches a
 * write between the last check and the rename. `draft` is set to NULL where it must stay. */
static int put_in_place(const UserFile *file, char **draft, Error *err)
{
    if (check_unchanged(file, file->path, err) < 0)
        return -1;
    if (renameat2(AT_FDCWD, *draft, AT_FDCWD, file->real, RENAME_EXCHANGE) < 0) {
        if ((errno == EINVAL || errno == ENOSYS) && rename(*draft, file->real) == 0)
            return 0;
        return errno == EBUSY ? NOT_BY_RENAMING : error_errno(err, "cannot write %s", file->path);
    }
    if (check_unchanged(file, *draft, err) == 0)
        return 0;
    if (rename(*draft, file->real) < 0) {
        error_add_mend(err,
                       "the changed file could not be put back: copy it from %s before you run "
                       "mcpcage again, which would remove it",
                       *draft);
        free(TAKE_PTR(*draft));
    }
    return -1;
}

void user_file_sweep(const UserFile *file)
{
    AUTO_FREE char *folder = path_parent(file->real);
    int guard = drafts_guard(AT_FDCWD, folder);

    close_fd(&guard);
}

/* Gives the descriptor, or -1 and errno. `ret_guard` must stay open until the draft has gone. */
static int open_draft(const char *beside, char **ret_path, int *ret_guard)
{
    AUTO_FREE char *folder = path_parent(beside);

    *ret_guard = drafts_guard(AT_FDCWD, folder);
    *ret_path = path_join(folder, DRAFT_PREFIX "XXXXXX");
    return mkostemp(*ret_path, O_CLOEXEC);
}

static int write_by_renaming(const UserFile *file, const char *text, size_t size, Error *err)
{
    AUTO_FREE char *draft = NULL;
    AUTO_CLOSE int guard = -1;
    AUTO_CLOSE int fd = open_draft(file->real, &draft, &guard);
    int result = 0;

    if (fd < 0)
        return errno == EACCES || errno == EROFS ? NOT_BY_RENAMING
                                                 : error_errno(err, "cannot write %s", file->path);
    if (fchown(fd, file->status.st_uid, file->status.st_gid) < 0 ||
        copy_attributes(file->real, fd) < 0 || fchmod(fd, file->status.st_mode & ALLPERMS) < 0)
        result = NOT_BY_RENAMING;
    else if (overwrite(fd, text, size) < 0)
        result = error_errno(err, "cannot write %s", file->path);
    else
        result = put_in_place(file, &draft, err);
    if (draft)
        (void)unlink(draft);
    return result;
}

int user_file_replace(const UserFile *file, const char *text, size_t size, Error *err)
{
    if (check_unchanged(file, file->path, err) < 0)
        return -1;
    /* A rename would go round a mode that the user chose. */
    if (!(file->status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) || access(file->real, W_OK) < 0) {
        error_fill(err, EACCES, "cannot write %s: it is read-only", file->real);
        return error_mend(err, "make it writable, or change it in the tool that manages it");
    }

    int result =
        file->status.st_nlink > 1 ? NOT_BY_RENAMING : write_by_renaming(file, text, size, err);

    return result == NOT_BY_RENAMING ? write_in_place(file, text, size, err) : result;
}

int user_file_create(const char *path, const char *text, size_t size, Error *err)
{
    AUTO_FREE char *folder = path_parent(path);
    AUTO_FREE char *draft = NULL;
    int result = 0;

    if (dir_ensure_path(folder, 0700, err) < 0)
        return mend_by_access(err);

    AUTO_CLOSE int guard = -1;
    AUTO_CLOSE int fd = open_draft(path, &draft, &guard);

    if (fd < 0) {
        error_fill_errno(err, "cannot write %s", path);
        return mend_by_access(err);
    }
    if (overwrite(fd, text, size) < 0 ||
        (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) < 0 &&
         (errno == EEXIST || link(draft, path) < 0)))
        result = error_errno(err, "cannot write %s", path);
    (void)unlink(draft);
    if (result < 0 && err->code == EEXIST) {
        error_fill(err, USER_FILE_CHANGED, "%s has been made by another program meanwhile", path);
        return mend_by_retry(err);
    }
    return result;
}
