#include "packages/installs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/random.h"
#include "base/remove.h"
#include "policy/load.h"

enum {
    MAX_INSTALLS = 65536,
    MAX_CREATE_TRIES = 8,
};

const char *const CACHE_FOLDERS[RUNNER_UV + 1] = {
    [RUNNER_NPM] = "npm-cache", [RUNNER_PNPM] = "pnpm-store", [RUNNER_UV] = "uv-cache"};

int installs_list(const char *store, StrList *ids, Error *err)
{
    AUTO_FREE char *folder = path_join(store, PACKAGES_FOLDER);
    AUTO_STRLIST StrList names = {0};

    if (dir_list(AT_FDCWD, folder, MAX_INSTALLS, &names, err) < 0)
        return err->code == ENOENT ? 0 : -1;
    for (size_t i = 0; i < names.count; i++)
        if (server_name_is_valid(names.items[i]))
            strlist_add(ids, names.items[i]);
    return 0;
}

int installs_open_lock(const char *store, int *ret_fd, Error *err)
{
    AUTO_FREE char *folder = path_join(store, PACKAGES_FOLDER);
    AUTO_FREE char *path = path_join(folder, ".lock");

    if (dir_ensure_path(folder, 0700, err) < 0)
        return error_in_store(err);
    *ret_fd = open_no_links(AT_FDCWD, path, O_RDWR | O_CREAT, 0600);
    if (*ret_fd >= 0)
        return 0;
    error_fill_errno(err, "cannot open %s", path);
    return error_in_store(err);
}

bool installs_try_lock(int fd, off_t byte, short type)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};

    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

/* Returns 1, or 0 where the lock is taken or the install has gone, or -1. */
static int hold(const char *store, const char *id, short type, int flags, Install *ret, Error *err)
{
    AUTO_INSTALL Install install = INSTALL_NONE;
    struct stat status;

    install.id = xstrdup(id);
    install.folder = xasprintf("%s/" PACKAGES_FOLDER "/%s", store, id);
    install.tree = path_join(install.folder, "tree");
    install.fd = open_no_links(AT_FDCWD, install.folder, O_RDONLY | O_DIRECTORY, 0);
    if (install.fd >= 0)
        install.lock_fd = open_no_links(install.fd, "lock", flags | O_NONBLOCK, 0600);
    if (install.lock_fd < 0 || !installs_try_lock(install.lock_fd, 0, type) ||
        fstat(install.lock_fd, &status) < 0) {
        if (errno == ENOENT || errno == ENOTDIR || errno == EAGAIN)
            return 0;
        error_fill_errno(err, "cannot lock %s/lock", install.folder);
        return error_in_store(err);
    }
    if (status.st_nlink == 0)
        return 0;
    install_move(ret, &install);
    return 1;
}

int install_open(const char *store, const char *id, Install *ret, Error *err)
{
    AUTO_INSTALL Install install = INSTALL_NONE;
    int held = hold(store, id, F_RDLCK, O_RDONLY, &install, err);

    if (held <= 0)
        return held;
    if (record_read(install.fd, INSTALL_RECORD, &install.record, err) < 0) {
        if (err->code == EBADMSG)
            error_add_mend(err, "install it afresh with 'mcpcage update'");
        return error_wrap(err, "cannot use the install %s", install.folder);
    }
    if (!install.record || faccessat(install.fd, "tree", F_OK, 0) < 0)
        return 0;
    install_move(ret, &install);
    return 1;
}

int install_create(const char *store, const char *stem, Install *ret, Error *err)
{
    /* A sweep may take the folder before it is locked. */
    for (int tries = 0; tries < MAX_CREATE_TRIES; tries++) {
        const RandomText unique = random_hex(8);
        AUTO_FREE char *readable = xasprintf("%.32s-%s", stem, unique.text);
        AUTO_FREE char *id = server_name_is_valid(readable) ? xstrdup(readable)
                                                            : xasprintf("package-%s", unique.text);
        AUTO_FREE char *folder = xasprintf("%s/" PACKAGES_FOLDER "/%s", store, id);

        if (mkdir(folder, 0700) < 0)
            return error_errno(err, "cannot make %s", folder);

        int held = hold(store, id, F_RDLCK, O_RDWR | O_CREAT, ret, err);

        if (held < 0)
            (void)rmdir(folder);
        if (held != 0)
            return held < 0 ? -1 : 0;
    }
    return error_set(err, EAGAIN, "cannot make a folder in %s/" PACKAGES_FOLDER, store);
}

int install_finish(Install *install, json_t *record, Error *err)
{
    if (remove_tree(install->fd, "work", err) < 0)
        return -1;
    /* Or a power cut could leave the record on disk, and the files empty. */
    if (syncfs(install->fd) < 0)
        return error_errno(err, "cannot write %s to disk", install->tree);
    if (record_write(install->fd, INSTALL_RECORD, record, err) < 0)
        return -1;
    install->record = json_incref(record);
    return 0;
}

int install_seize(const char *store, const char *id, Install *ret, Error *err)
{
    return hold(store, id, F_WRLCK, O_RDWR | O_CREAT, ret, err);
}

bool install_is_in_use(const char *store, const char *id)
{
    AUTO_FREE char *path = xasprintf("%s/" PACKAGES_FOLDER "/%s/lock", store, id);
    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0);
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

char *install_server_name(const Install *install)
{
    return xasprintf("install.%s", install->id);
}

static int remove_below(const char *store, const char *folder, const char *name, Error *err)
{
    AUTO_FREE char *path = path_join(store, folder);
    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);

    if (fd < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot open %s", path);
    return remove_tree(fd, name, err) < 0 ? error_wrap(err, "in %s/%s", path, name) : 0;
}

int install_remove_server(const char *store, const Install *install, Error *err)
{
    AUTO_FREE char *name = install_server_name(install);

    return remove_below(store, "servers", name, err);
}

int install_remove(const char *store, const Install *install, Error *err)
{
    if (remove_tree(install->fd, INSTALL_RECORD, err) < 0 ||
        install_remove_server(store, install, err) < 0 ||
        remove_tree(install->fd, "tree", err) < 0 || remove_tree(install->fd, "work", err) < 0)
        return error_wrap(err, "cannot remove the install %s", install->folder);
    return remove_below(store, PACKAGES_FOLDER, install->id, err);
}

void installs_sweep(const char *store)
{
    AUTO_STRLIST StrList ids = {0};
    Error ignored; /* `store prune` reports what stays. */

    (void)installs_list(store, &ids, &ignored);
    for (size_t i = 0; i < ids.count; i++) {
        AUTO_FREE char *record =
            xasprintf("%s/" PACKAGES_FOLDER "/%s/" INSTALL_RECORD, store, ids.items[i]);
        AUTO_INSTALL Install install = INSTALL_NONE;

        /* The first look keeps whole installs free to start; the second counts. */
        if (access(record, F_OK) < 0 &&
            install_seize(store, ids.items[i], &install, &ignored) > 0 &&
            access(record, F_OK) < 0 && errno == ENOENT)
            (void)install_remove(store, &install, &ignored);
    }
}

void install_move(Install *to, Install *from)
{
    install_close(to);
    *to = *from;
    *from = INSTALL_NONE;
}

void install_close(Install *install)
{
    free(install->id);
    free(install->folder);
    free(install->tree);
    close_fd(&install->fd);
    close_fd(&install->lock_fd);
    json_decref(install->record);
    *install = INSTALL_NONE;
}
