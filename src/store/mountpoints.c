/* Removing a mount point would detach the mount in every copy of the server that runs. So each copy
 * holds a shared lock, and whoever finds itself alone, at its start or its end, removes those in
 * the record. A second lock keeps two copies from doing any of this at once. */
#include "store/mountpoints.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/path_record.h"
#include "base/text.h"
#include "store/server_lock.h"

/* A record that cannot be read costs only a few empty folders. */
#define RECORD "mountpoints.json"

typedef struct {
    const ServerStore *store;
    const Plan *plan;
    const Notifier *notifier;
    StrList *made;    /* Paths below the server's folder, parents first. */
    bool has_cleared; /* Since then, what is made may not have been foreseen. */
} Maker;

/* What the server has put something into is its own, and stays. */
static void remove_if_empty(const ServerStore *store, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int folder = open_no_links(store->fd, parent, O_PATH | O_DIRECTORY, 0);
    struct stat status;

    if (folder < 0 || fstatat(folder, path_name(path), &status, AT_SYMLINK_NOFOLLOW) < 0)
        return;
    if (S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode) || status.st_size == 0)
        (void)unlinkat(folder, path_name(path), S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0);
}

static void sweep_if_alone(const ServerStore *store)
{
    if (!server_lock_try(store, LOCK_RUNNING, F_WRLCK))
        return;

    AUTO_STRLIST StrList paths = {0};
    Error unread;

    /* Without a descriptor to read it, none could be removed either. The next start will. */
    if (path_record_read(store->fd, RECORD, &paths, &unread) < 0 &&
        (unread.code == EMFILE || unread.code == ENFILE))
        return;
    for (size_t i = paths.count; i-- > 0;)
        remove_if_empty(store, paths.items[i]);
    (void)unlinkat(store->fd, RECORD, 0);
}

static bool fits(int folder, const char *name, const struct stat *status, mode_t type,
                 const char *link)
{
    char content[PATH_MAX] = "";

    if ((status->st_mode & S_IFMT) != type)
        return false;
    return !link ||
           (readlinkat(folder, name, content, sizeof content - 1) > 0 && text_equal(content, link));
}

static int clear_away(const Maker *maker, int folder, const char *path, const struct stat *status,
                      Error *err)
{
    const char *name = path_name(path);
    AUTO_FREE char *aside =
        xasprintf("%.200s.moved-%llu", name, (unsigned long long)status->st_ino);

    if (S_ISLNK(status->st_mode)) {
        if (unlinkat(folder, name, 0) < 0)
            return error_errno(err, "cannot remove the link %s", path);
        notify_text(maker->notifier, NOTICE_WARNING, "cleared",
                    "removed the link %s, which the server had left in the way of a mount", path);
        return 0;
    }
    if (renameat2(folder, name, folder, aside, RENAME_NOREPLACE) < 0)
        return error_errno(err, "cannot move %s out of the way", path);
    notify_text(maker->notifier, NOTICE_WARNING, "cleared",
                "renamed the server's own %s to %s, since it was in the way of a mount", path,
                aside);
    return 0;
}

/* How a copy differs that may need what is in our way, or NULL. A back end without a tree of its
 * own has links where the others have mount points, and a link shows nothing once it is moved. */
static const char *find_rival(const Maker *maker, const char *path, const struct stat *status)
{
    bool is_in_place = !plan_has_own_tree(maker->plan);

    if (server_lock_is_held(maker->store, is_in_place ? LOCK_WITH_TREE : LOCK_IN_PLACE))
        return "under another back end";
    if (is_in_place && !S_ISREG(status->st_mode) && strlist_has(maker->made, path) &&
        server_lock_is_held(maker->store, LOCK_IN_PLACE))
        return "with other grants";
    return NULL;
}

static int make_room(const Maker *maker, int folder, const char *path, struct stat *status,
                     bool wants_link, Error *err)
{
    /* An empty folder holds no link, so only a copy with a tree of its own could need it. */
    if (wants_link && S_ISDIR(status->st_mode) && strlist_has(maker->made, path) &&
        !plan_has_own_tree(maker->plan) && !server_lock_is_held(maker->store, LOCK_WITH_TREE) &&
        unlinkat(folder, path_name(path), AT_REMOVEDIR) == 0)
        return 0;

    const char *rival = find_rival(maker, path, status);

    if (rival)
        return error_set(err, EBUSY,
                         "a copy of this server runs %s, and may need its %s as it is; stop it, or "
                         "give this one another --name",
                         rival, path);
    /* It may be left from a start whose back end has failed. */
    if ((wants_link || S_ISLNK(status->st_mode)) && strlist_has(maker->made, path))
        remove_if_empty(maker->store, path);
    if (fstatat(folder, path_name(path), status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    return clear_away(maker, folder, path, status, err);
}

static int create(int folder, const char *name, mode_t type, const char *link)
{
    if (link)
        return symlinkat(link, folder, name);
    return type == S_IFDIR ? mkdirat(folder, name, 0700) : mknodat(folder, name, S_IFREG | 0600, 0);
}

/* `path` is below the server's folder, and its last component is in `folder`. */
static int ensure(Maker *maker, int folder, const char *path, mode_t type, const char *link,
                  Error *err)
{
    const Plan *plan = maker->plan;
    const char *name = path_name(path);
    struct stat status;

    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        if (fits(folder, name, &status, type, link))
            return 0;
        if (make_room(maker, folder, path, &status, link != NULL, err) < 0)
            return -1;
        maker->has_cleared = true;
    }
    if (create(folder, name, type, link) < 0 ||
        (plan->changes_user &&
         fchownat(folder, name, plan->host_uid, plan->host_gid, AT_SYMLINK_NOFOLLOW) < 0))
        return error_errno(err, "cannot make %s", path);
    if (maker->has_cleared)
        strlist_add(maker->made, path);
    return 0;
}

/* Opens a folder on the way, and unlocks it if the server has taken its own rights away. */
static int descend(int *folder, const char *path, Error *err)
{
    int inner = open_no_links(*folder, path_name(path), O_PATH | O_DIRECTORY, 0);

    close_fd(folder);
    *folder = inner;
    if (inner < 0 || dir_unlock(inner) < 0)
        return error_errno(err, "cannot enter %s", path);
    return 0;
}

static char *place_of(const Mount *state, const Mount *mount)
{
    return path_join(path_name(state->source), path_below(mount->target, state->target));
}

/* Adds what is missing on the way to a mount point, and itself. */
static void foresee(const ServerStore *store, const Mount *state, const Mount *mount, StrList *made)
{
    AUTO_FREE char *path = place_of(state, mount);
    bool is_missing = false;
    struct stat status;

    for (const char *end = strchrnul(path, '/'); *end;) {
        end = strchrnul(end + 1, '/');

        AUTO_FREE char *part = xstrndup(path, (size_t)(end - path));

        is_missing = is_missing || fstatat(store->fd, part, &status, AT_SYMLINK_NOFOLLOW) < 0;
        if (is_missing)
            strlist_add_once(made, part);
    }
}

static int make_one(Maker *maker, const Mount *state, const Mount *mount, Error *err)
{
    const char *top = path_name(state->source);
    AUTO_FREE char *path = place_of(state, mount);
    AUTO_CLOSE int folder = open_no_links(maker->store->fd, top, O_PATH | O_DIRECTORY, 0);

    if (folder < 0)
        return error_errno(err, "cannot enter %s", top);
    for (char *end = path + strlen(top); (end = strchr(end + 1, '/'));) {
        AUTO_FREE char *parent = xstrndup(path, (size_t)(end - path));

        if (ensure(maker, folder, parent, S_IFDIR, NULL, err) < 0 ||
            descend(&folder, parent, err) < 0)
            return -1;
    }
    if (mount->kind == MOUNT_LINK)
        return ensure(maker, folder, path, S_IFLNK, mount->source, err);
    return ensure(maker, folder, path, mount->is_folder ? S_IFDIR : S_IFREG, NULL, err);
}

static const Mount *state_holding(const Plan *plan, size_t index)
{
    const Mount *holder = mounts_holder(&plan->mounts, plan->mounts.items[index].target);

    return holder && holder->role == ROLE_STATE ? holder : NULL;
}

/* The record comes first, so that a start that is killed halfway leaves nothing that is not in it.
 */
static int make_all(const ServerStore *store, const Plan *plan, const Notifier *notifier,
                    Error *err)
{
    AUTO_STRLIST StrList made = {0};
    Maker maker = {.store = store, .plan = plan, .notifier = notifier, .made = &made};
    int result = 0;
    Error ignored;

    (void)path_record_read(store->fd, RECORD, &made, &ignored);

    size_t recorded = made.count;

    for (size_t i = 0; i < plan->mounts.count; i++) {
        const Mount *state = state_holding(plan, i);

        if (state)
            foresee(store, state, &plan->mounts.items[i], &made);
    }
    if (made.count > recorded &&
        path_record_write(store->fd, RECORD, &made, file_replace_hastily, err) < 0)
        return -1;
    for (size_t i = 0; result == 0 && i < plan->mounts.count; i++) {
        const Mount *state = state_holding(plan, i);

        if (state)
            result = make_one(&maker, state, &plan->mounts.items[i], err);
    }
    if (maker.has_cleared && path_record_write(store->fd, RECORD, &made, file_replace_hastily,
                                               result == 0 ? err : &ignored) < 0)
        return -1;
    return result;
}

static void let_go(const ServerStore *store)
{
    static const ServerLock held[] = {LOCK_STARTED, LOCK_WITH_TREE, LOCK_IN_PLACE, LOCK_RUNNING};

    sweep_if_alone(store);
    for (size_t i = 0; i < ARRAY_LEN(held); i++)
        (void)server_lock_try(store, held[i], F_UNLCK);
}

int mountpoints_make(const ServerStore *store, const Plan *plan, const Notifier *notifier,
                     Error *err)
{
    ServerLock kind = plan_has_own_tree(plan) ? LOCK_WITH_TREE : LOCK_IN_PLACE;

    sweep_if_alone(store);
    if (server_lock_take(store, LOCK_RUNNING, F_RDLCK, err) == 0 &&
        server_lock_take(store, kind, F_RDLCK, err) == 0 &&
        make_all(store, plan, notifier, err) == 0)
        return 0;
    let_go(store); /* Or two that wait for each other would do so for good. */
    return -1;
}

void mountpoints_release(const ServerStore *store)
{
    Error ignored; /* The next start sweeps what is left. */

    if (server_lock_take(store, LOCK_WORKING, F_WRLCK, &ignored) < 0)
        return;
    let_go(store);
    (void)server_lock_try(store, LOCK_WORKING, F_UNLCK);
}
