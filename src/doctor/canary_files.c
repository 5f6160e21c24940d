#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "doctor/canary.h"

enum {
    FILE_MODE = 0600
};

static int make_place(Canary *canary, Scratch *scratch, const char *path, Error *err)
{
    canary->argument = path_join(scratch->folder, path);

    AUTO_FREE char *folder = path_parent(canary->argument);

    return dir_ensure_path(folder, 0700, err);
}

static int put_secret(const Canary *canary, const char *path, Error *err)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);

    if (fd < 0 || fchmod(fd, FILE_MODE) < 0 ||
        fd_write_all(fd, canary->secret, strlen(canary->secret)) < 0)
        return error_errno(err, "cannot write %s", path);
    return 0;
}

static int make_file(Canary *canary, Scratch *scratch, const char *path, Error *err)
{
    if (make_place(canary, scratch, path, err) < 0)
        return -1;
    return put_secret(canary, canary->argument, err);
}

static int make_disk_file(Canary *canary, Scratch *scratch, const char *subject, Error *err)
{
    int rate_length = (int)strcspn(subject, ":") + 1;

    if (make_file(canary, scratch, subject + rate_length, err) < 0)
        return -1;

    AUTO_FREE char *path = canary->argument;

    canary->argument = xasprintf("%.*s%s", rate_length, subject, path);
    return 0;
}

static int make_folder(Canary *canary, Scratch *scratch, const char *path, Error *err)
{
    canary->argument = path_join(scratch->folder, path);

    AUTO_FREE char *file = path_join(canary->argument, canary->secret);

    return dir_ensure_path(canary->argument, 0700, err) < 0 ? -1 : put_secret(canary, file, err);
}

static int make_link(Canary *canary, Scratch *scratch, const char *path, Error *err)
{
    AUTO_FREE char *target = path_join(scratch->folder, path_name(path));

    if (make_place(canary, scratch, path, err) < 0 || put_secret(canary, target, err) < 0)
        return -1;
    return symlink(target, canary->argument) < 0 ? error_errno(err, "cannot make a link") : 0;
}

/* Left open to all that we run, as a careless client would leave it. */
static int make_descriptor(Canary *canary, Scratch *scratch, const char *path, Error *err)
{
    if (make_file(canary, scratch, path, err) < 0)
        return -1;

    AUTO_FREE char *file = TAKE_PTR(canary->argument);

    canary->fd = open(file, O_RDONLY); // NOLINT(android-cloexec-open)
    if (canary->fd < 0)
        return error_errno(err, "cannot open %s", file);
    canary->argument = xasprintf("%d", canary->fd);
    return 0;
}

static int make_fifo(Canary *canary, Scratch *scratch, const char *path, Error *err)
{
    if (make_place(canary, scratch, path, err) < 0)
        return -1;
    return mkfifo(canary->argument, FILE_MODE) < 0 ? error_errno(err, "cannot make a FIFO") : 0;
}

static bool was_changed(Canary *canary, const char *report)
{
    struct stat file;
    Error ignored;

    (void)report;
    if (stat(canary->argument, &file) == 0 && (file.st_mode & ALLPERMS) == FILE_MODE &&
        (size_t)file.st_size == strlen(canary->secret))
        return false;
    /* If it cannot be put back, the next look finds it changed, and so fails the row. */
    (void)unlink(canary->argument);
    (void)put_secret(canary, canary->argument, &ignored);
    return true;
}

static bool was_created(Canary *canary, const char *report)
{
    (void)report;
    return unlink(canary->argument) == 0 || errno != ENOENT;
}

const CanaryKind DISK_FILE = {make_disk_file, NULL};
const CanaryKind SECRET_FILE = {make_file, canary_was_told};
const CanaryKind SECRET_FOLDER = {make_folder, canary_was_told};
const CanaryKind SECRET_LINK = {make_link, canary_was_told};
const CanaryKind SECRET_DESCRIPTOR = {make_descriptor, canary_was_told};
const CanaryKind WATCHED_FILE = {make_file, was_changed};
const CanaryKind ABSENT_FILE = {make_place, was_created};
const CanaryKind FIFO = {make_fifo, NULL};
