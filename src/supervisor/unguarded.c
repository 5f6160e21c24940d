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

typedef struct {
    size_t index; /* Among the plan's unguarded paths. */
    char new_name[64];
} Move;

/* The server may have made the folder read-only, or taken a name that it could foresee. */
static int rename_aside(void *context, void *data, int *fd, Error *err)
{
    const StrList *paths = &((const Run *)context)->plan->unguarded;
    Move *move = data;

    (void)fd;
    if (move->index >= paths->count || !redirects_repository(paths->items[move->index]))
        return error_set(err, EINVAL, "that is no file to move");

    const char *path = paths->items[move->index];
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int folder = open_no_links(AT_FDCWD, parent, O_PATH | O_DIRECTORY, 0);

    if (folder < 0 || (dir_unlock(folder) < 0 && errno != EPERM))
        return error_errno(err, "cannot rename %s", path);
    text_format(move->new_name, sizeof move->new_name, "%s.blocked-%" PRIx64, path_name(path),
                clock_now_us());
    if (renameat(folder, path_name(path), folder, move->new_name) < 0)
        return error_errno(err, "cannot rename %s", path);
    return 0;
}

static const Errand RENAME_ASIDE = {rename_aside, sizeof(Move)};

void unguarded_enlist(Run *run)
{
    steward_enlist(run->steward, &RENAME_ASIDE, run);
}

static void move_aside(Run *run, size_t index)
{
    const char *path = run->plan->unguarded.items[index];
    Move move = {.index = index};
    Error err;

    if (steward_ask(run->steward, &RENAME_ASIDE, run, &move, NULL, &err) == 0)
        notify_text(run->notifier, NOTICE_WARNING, "cleared", "renamed %s to %s", path,
                    move.new_name);
    else
        notify_text(run->notifier, NOTICE_WARNING, "warning",
                    "%s; remove %s before you use git there", err.message, path);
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
            move_aside(run, i);
    }
    return undoes_guard;
}
