#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/run.h"

/* git makes this file only in a new worktree's folder. In one that was there before, its only use
 * is to take the config and the hooks from somewhere else. */
static bool redirects_repository(const char *path)
{
    return text_equal(path_name(path), "commondir");
}

/* The server may have made the folder read-only, or taken a name that it could foresee. */
static int rename_aside(const char *path, const char *aside)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int folder = open_no_links(AT_FDCWD, parent, O_PATH | O_DIRECTORY, 0);

    if (folder < 0 || (dir_unlock(folder) < 0 && errno != EPERM))
        return -1;
    return renameat(folder, path_name(path), folder, aside);
}

static void move_aside(const Run *run, const char *path)
{
    AUTO_FREE char *aside = xasprintf("%s.blocked-%" PRIx64, path_name(path), clock_now_us());

    if (rename_aside(path, aside) == 0)
        notify_text(run->notifier, NOTICE_WARNING, "cleared", "renamed %s to %s", path, aside);
    else
        notify_text(run->notifier, NOTICE_WARNING, "warning",
                    "cannot rename %s: %s; remove it before you use git there", path,
                    strerror(errno));
}

void unguarded_report(const Run *run, const char *path)
{
    notify_text(run->notifier, NOTICE_WARNING, "warning",
                "%s appeared while the server ran, and can make the host run code; if you "
                "did not create it, read it before you use that folder",
                path);
}

bool unguarded_check(Run *run)
{
    const StrList *paths = &run->plan->unguarded;
    bool undoes_guard = false;

    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        struct stat status;

        /* Behind a folder that the server has locked, anything may have appeared. */
        if (lstat(path, &status) < 0 &&
            !(errno == EACCES && redirects_repository(path) && run->is_over))
            continue;
        if (!strlist_has(&run->appeared, path))
            unguarded_report(run, path);
        strlist_add_once(&run->appeared, path);
        undoes_guard |= redirects_repository(path);
        if (redirects_repository(path) && run->is_over)
            move_aside(run, path);
    }
    return undoes_guard;
}
