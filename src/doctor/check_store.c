/* The user's store. It is only looked at, and where it does not exist yet, so is its place. */
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "doctor/checkup.h"

#define ELSEWHERE "choose another folder with MCP_PACKAGE_STORE_DIR, or the config file's `store`"

enum {
    /* One package with its dependencies can take some hundred megabytes. */
    SCARCE_BYTES = 1 << 30,
};

/* The store, or the nearest folder above it that exists. The caller frees it. */
static char *existing_part(const char *store)
{
    char *path = xstrdup(store);

    while (access(path, F_OK) < 0 && !text_equal(path, "/")) {
        AUTO_FREE char *missing = path;

        path = path_parent(missing);
    }
    return path;
}

static int check_writable(const Checkup *checkup, const char *place, const struct stat *status,
                          Error *err)
{
    bool exists = text_equal(place, checkup->policy->store);
    AUTO_FREE char *quoted = remedy_quote(place);

    if (!S_ISDIR(status->st_mode)) {
        error_fill(err, ENOTDIR, "%s is not a folder", place);
        return error_mend(err, ELSEWHERE);
    }
    if (exists && checkup->platform.is_root && status->st_uid != 0) {
        error_fill(err, EPERM, "%s belongs to the user %u, and this is root", place,
                   status->st_uid);
        return error_mend(err, "run mcpcage as that user, or " ELSEWHERE);
    }
    if (access(place, R_OK | W_OK | X_OK) == 0)
        return 0;
    error_fill_errno(err, "cannot write in %s", place);
    if (exists && err->code == EACCES && status->st_uid == geteuid())
        return remedy_run(err, &checkup->platform, "to make it writable", "chmod 700 %s", quoted);
    return error_mend(err, ELSEWHERE);
}

static void check_modes(Checkup *checkup, const struct stat *status)
{
    AUTO_FREE char *quoted = remedy_quote(checkup->policy->store);
    Error err;

    if (status->st_uid != geteuid()) {
        error_add_mend(&err, ELSEWHERE);
        checkup_add(checkup, "store-mode", STATUS_GAP, &err,
                    "it belongs to the user %u, who can replace what is in it", status->st_uid);
    } else if (status->st_mode & (S_IRWXG | S_IRWXO)) {
        remedy_run(&err, &checkup->platform, "to close it", "chmod 700 %s", quoted);
        checkup_add(checkup, "store-mode", STATUS_GAP, &err, "its mode %o lets other users %s it",
                    status->st_mode & ACCESSPERMS,
                    status->st_mode & (S_IWGRP | S_IWOTH) ? "change" : "look into");
    } else {
        checkup_add(checkup, "store-mode", STATUS_OK, NULL, "it is yours alone");
    }
}

static void check_disk(Checkup *checkup, const struct statvfs *disk)
{
    uint64_t room = (uint64_t)disk->f_bavail * disk->f_frsize;
    /* Some file systems count no blocks, or no files. */
    bool is_full = (disk->f_blocks && !room) || (disk->f_files && !disk->f_favail);
    bool is_scarce = disk->f_blocks && room < SCARCE_BYTES;
    Error err;

    error_add_mend(&err, "make room on its disk, or " ELSEWHERE);
    if (is_full)
        checkup_add(checkup, "store-space", STATUS_PROBLEM, &err, "its disk is full");
    else
        checkup_add(checkup, "store-space", is_scarce ? STATUS_GAP : STATUS_OK,
                    is_scarce ? &err : NULL, "%s free%s", size_text(room >> 20 << 20).text,
                    is_scarce ? ", which a few packages can fill" : "");

    error_add_mend(&err, ELSEWHERE);
    if (disk->f_flag & ST_NOEXEC)
        checkup_add(checkup, "store-exec", STATUS_GAP, &err,
                    "its disk is mounted noexec, so packages' programs and native modules fail");
    else
        checkup_add(checkup, "store-exec", STATUS_OK, NULL, "programs in it can run");
}

void check_store(Checkup *checkup)
{
    const char *store = checkup->policy->store;
    AUTO_FREE char *place = existing_part(store);
    bool exists = text_equal(place, store);
    struct statvfs disk;
    struct stat status;
    Error err;

    if ((stat(place, &status) < 0 || statvfs(place, &disk) < 0
             ? error_errno(&err, "cannot look at %s", place)
             : check_writable(checkup, place, &status, &err)) < 0) {
        checkup_add(checkup, "store", STATUS_PROBLEM, &err, "%s", err.message);
        return;
    }
    checkup_add(checkup, "store", STATUS_OK, NULL, "%s %s", store,
                exists ? "is writable" : "will be made at the first run");
    if (exists)
        check_modes(checkup, &status);
    check_disk(checkup, &disk);
}
