#include "backend/temp_folders.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/init_protocol.h"
#include "base/path.h"
#include "base/remove.h"
#include "base/sweep.h"

enum {
    MAX_RUNS = 1 << 16
};

static void sweep(int all)
{
    AUTO_STRLIST StrList names = {0};
    Error ignored; /* What stays is tried again at the next start. */

    (void)dir_list(all, ".", MAX_RUNS, &names, &ignored);
    if (sweep_is_held_off(all))
        return;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_CLOSE int run = open_no_links(all, names.items[i], O_RDONLY | O_DIRECTORY, 0);

        if (run >= 0 && flock(run, LOCK_EX | LOCK_NB) == 0)
            (void)remove_tree(all, names.items[i], &ignored);
    }
}

static int make_folders(const char *path, int *ret_lock, Error *err)
{
    AUTO_FREE char *parent = path_parent(path);

    if (dir_ensure_path(parent, 0700, err) < 0)
        return -1;

    AUTO_CLOSE int all = open_no_links(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY, 0);

    if (all < 0)
        return error_errno(err, "cannot open %s", parent);
    sweep(all);
    /* Until it is locked, a new folder looks like a dead run's. */
    if (sweep_hold_off(all) < 0 || mkdirat(all, path_name(path), 0700) < 0)
        return error_errno(err, "cannot make %s", path);

    AUTO_CLOSE int own = open_no_links(all, path_name(path), O_RDONLY | O_DIRECTORY, 0);

    if (own < 0 || flock(own, LOCK_EX | LOCK_NB) < 0 || mkdirat(own, SCRATCH_TMP, 0700) < 0 ||
        mkdirat(own, SCRATCH_SHM, 0700) < 0 || mkdirat(own, SCRATCH_WAYS, 0700) < 0)
        return error_errno(err, "cannot fill %s", path);
    *ret_lock = take_fd(&own);
    return 0;
}

int temp_folders_make(const Plan *plan, TempFolders *ret, Error *err)
{
    if (make_folders(plan->scratch, &ret->lock, err) < 0)
        return error_wrap(err, "cannot make the server's temporary folder");
    ret->path = xstrdup(plan->scratch);
    return 0;
}

void temp_folders_remove(TempFolders *temp)
{
    AUTO_FREE char *path = TAKE_PTR(temp->path);
    Error ignored; /* The next start sweeps what is left. */

    if (!path)
        return;

    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int all = open_no_links(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY, 0);

    if (all >= 0)
        (void)remove_tree(all, path_name(path), &ignored);
    close_fd(&temp->lock);
}

void temp_folders_disown(TempFolders *temp)
{
    if (temp->path)
        close_fd(&temp->lock);
    free(TAKE_PTR(temp->path));
}
