/* A run is alive while its FIFO has a reader. A lock on the parent, which no server sees, keeps a
 * sweep away from a folder that is still being made. */
#include "store/browser_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

enum {
    MAX_RUNS = 65536
};

static const char *const PROGRAMS[] = {BROWSER_PROGRAM, "xdg-open", "x-www-browser",
                                       "sensible-browser"};

static const char SCRIPT[] =
    "#!/bin/sh\n"
    "# Passes a link to mcpcage, which shows it to the user.\n"
    "[ $# -eq 1 ] || { echo \"mcpcage: ${0##*/} takes one http or https link\" >&2; exit 1; }\n"
    "printf '%s\\0' \"$1\" >\"${0%/*}/../" BROWSER_FIFO "\"\n";

/* What stays is tried again at the next start. */
static void remove_run(int parent, const char *id)
{
    AUTO_CLOSE int run = open_no_links(parent, id, O_PATH | O_DIRECTORY, 0);
    AUTO_CLOSE int bin = run < 0 ? -1 : open_no_links(run, BROWSER_BIN, O_PATH | O_DIRECTORY, 0);

    if (run < 0)
        return;
    for (size_t i = 0; bin >= 0 && i < ARRAY_LEN(PROGRAMS); i++)
        (void)unlinkat(bin, PROGRAMS[i], 0);
    (void)unlinkat(run, BROWSER_BIN, AT_REMOVEDIR);
    (void)unlinkat(run, BROWSER_FIFO, 0);
    (void)unlinkat(parent, id, AT_REMOVEDIR);
}

static bool is_dead(int parent, const char *id)
{
    AUTO_CLOSE int run = open_no_links(parent, id, O_PATH | O_DIRECTORY, 0);
    struct stat status;

    if (run < 0 || fstatat(run, BROWSER_FIFO, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return true;
    /* The server may have taken our right to it away. */
    if (S_ISFIFO(status.st_mode) && !(status.st_mode & S_IWUSR) &&
        fchmodat(run, BROWSER_FIFO, 0600, 0) < 0)
        return false;

    AUTO_CLOSE int fifo = open_no_links(run, BROWSER_FIFO, O_WRONLY | O_NONBLOCK, 0);

    return fifo < 0 && errno == ENXIO;
}

static int sweep(int parent, Error *err)
{
    AUTO_STRLIST StrList ids = {0};

    if (dir_list(parent, ".", MAX_RUNS, &ids, err) < 0)
        return -1;
    for (size_t i = 0; i < ids.count; i++)
        if (is_dead(parent, ids.items[i]))
            remove_run(parent, ids.items[i]);
    return 0;
}

/* The modes are set apart from the umask, since the server may be another user. */
static int fill(const Plan *plan, BrowserFolder *folder, Error *err)
{
    AUTO_CLOSE int run = -1;
    AUTO_CLOSE int bin = -1;

    if (dir_ensure_beneath(folder->parent_fd, folder->id, 0755, &run, err) < 0 ||
        dir_ensure_beneath(run, BROWSER_BIN, 0755, &bin, err) < 0)
        return -1;
    if (fchmod(run, 0755) < 0 || fchmod(bin, 0755) < 0)
        return error_errno(err, "cannot set a folder's mode");
    for (size_t i = 0; i < ARRAY_LEN(PROGRAMS); i++) {
        AUTO_CLOSE int fd = open_no_links(bin, PROGRAMS[i], O_WRONLY | O_CREAT | O_EXCL, 0500);

        if (fd < 0 || fd_write_all(fd, SCRIPT, sizeof SCRIPT - 1) < 0 || fchmod(fd, 0555) < 0)
            return error_errno(err, "cannot write %s", PROGRAMS[i]);
    }
    if (mkfifoat(run, BROWSER_FIFO, 0600) < 0)
        return error_errno(err, "cannot make a FIFO");
    /* As a writer too, so that it does not end with each stand-in. */
    folder->requests_fd = open_no_links(run, BROWSER_FIFO, O_RDWR | O_NONBLOCK, 0);
    if (folder->requests_fd < 0 ||
        (plan->changes_user && fchown(folder->requests_fd, plan->host_uid, plan->host_gid) < 0))
        return error_errno(err, "cannot open its FIFO");
    return 0;
}

static int make(const ServerStore *store, const Plan *plan, BrowserFolder *folder, Error *err)
{
    if (dir_ensure_beneath(store->fd, BROWSER_FOLDER, 0755, &folder->parent_fd, err) < 0)
        return -1;

    AUTO_CLOSE int lock = open_no_links(store->fd, BROWSER_FOLDER, O_RDONLY | O_DIRECTORY, 0);

    /* Whoever holds the lock is at work here. Then the sweep can wait for another start. */
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0 && sweep(folder->parent_fd, err) < 0)
        return -1;
    if (lock < 0 || fd_lock(lock, LOCK_SH, LOCK_PATIENCE_MS) < 0)
        return error_errno(err, "cannot lock it");
    text_copy(folder->id, sizeof folder->id, plan->oauth.id);
    return fill(plan, folder, err);
}

int browser_folder_make(const ServerStore *store, const Plan *plan, BrowserFolder *folder,
                        Error *err)
{
    if (make(store, plan, folder, err) == 0)
        return 0;
    error_wrap(err, "cannot prepare the folder '" BROWSER_FOLDER "' in the store");
    return error_in_store(err);
}

void browser_folder_remove(BrowserFolder *folder)
{
    if (folder->id[0])
        remove_run(folder->parent_fd, folder->id);
    close_fd(&folder->requests_fd);
    close_fd(&folder->parent_fd);
    folder->id[0] = '\0';
}
