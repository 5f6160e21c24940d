#include "store/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/path_record.h"
#include "base/text.h"
#include "plan/configs.h"
#include "store/mountpoints.h"
#include "store/server_lock.h"
#include "store/tokens.h"

enum {
    RECORD_VERSION = 1,
    MAX_OWNED_DEPTH = 200,
    CONFIGS_PATIENCE_MS = 30000,
};

/* A file in the way of the store itself is the user's, and no damage. */
static int blame_place(Error *err)
{
    return err->code == ENOTDIR || err->code == ENOENT || err->code == ELOOP
               ? error_mend(err, "choose another folder with --store or MCP_PACKAGE_STORE_DIR")
               : -1;
}

static int open_folders(const char *path, const char *name, ServerStore *store, Error *err)
{
    AUTO_CLOSE int servers = -1;
    struct stat status;

    if (dir_ensure_path(path, 0700, err) < 0)
        return blame_place(err);
    store->root_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->root_fd < 0 || fstat(store->root_fd, &status) < 0) {
        error_fill_errno(err, "cannot open it");
        return blame_place(err);
    }
    /* As under `sudo -E`: what root wrote there would lock its owner out. */
    if (geteuid() == 0 && status.st_uid != 0)
        return error_set(err, EPERM, "it belongs to the user %u, and this is root", status.st_uid);
    if (dir_ensure_beneath(store->root_fd, "servers", 0700, &servers, err) < 0 ||
        dir_ensure_beneath(servers, name, 0700, &store->fd, err) < 0)
        return -1;
    store->lock_fd = open_no_links(store->fd, "lock", O_RDWR | O_CREAT, 0600);
    return store->lock_fd < 0 ? error_errno(err, "cannot open servers/%s/lock", name) : 0;
}

static int blame_store(const char *path, Error *err)
{
    error_wrap(err, "cannot use the store at %s", path);
    return error_in_store(err);
}

int store_open(const char *path, const char *name, ServerStore *ret, Error *err)
{
    ServerStore store = SERVER_STORE_NONE;

    if (open_folders(path, name, &store, err) < 0) {
        close_fd(&store.root_fd);
        close_fd(&store.fd);
        return blame_store(path, err);
    }
    *ret = store;
    return 0;
}

static int remember_writable(const ServerStore *store, const char *path, Error *err)
{
    AUTO_FREE char *name = territory_record_name(path);
    AUTO_FREE char *folder_name = path_parent(name);
    AUTO_JSON json_t *record = json_new_object();
    AUTO_CLOSE int folder = -1;

    if (fstatat(store->root_fd, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0)
        return 0;
    json_put(record, "version", json_integer(RECORD_VERSION));
    json_put(record, "path", json_text(path));

    AUTO_FREE char *text = json_line(record);

    if (dir_ensure_beneath(store->root_fd, folder_name, 0700, &folder, err) < 0)
        return -1;
    /* By way of the store's top, which stays small enough to be swept for drafts. Only the
     * record's name counts. */
    return file_replace_hastily(store->root_fd, name, text, strlen(text), err);
}

/* Two starts with two new config files must not each write a list without the other's. */
static int lock_configs(const ServerStore *store, int *ret_fd, Error *err)
{
    AUTO_CLOSE int fd = openat(store->root_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return error_errno(err, "cannot lock " CONFIGS_RECORD);
    /* A file system that cannot lock a folder must do without. */
    if (fd_lock(fd, LOCK_EX, CONFIGS_PATIENCE_MS) < 0 && errno == EWOULDBLOCK)
        return error_set(err, EBUSY, "another start has kept " CONFIGS_RECORD " locked");
    *ret_fd = take_fd(&fd);
    return 0;
}

/* Returns 1, or 0 where another start has come first. */
static int remember_config(const ServerStore *store, const Plan *plan, Error *err)
{
    AUTO_CLOSE int lock = -1;
    AUTO_STRLIST StrList known = {0};
    AUTO_STRLIST StrList kept = {0};

    if (lock_configs(store, &lock, err) < 0 || configs_read(plan->territory.store, &known, err) < 0)
        return -1;
    if (strlist_has(&known, plan->new_config))
        return 0;
    strlist_add(&known, plan->new_config);
    for (size_t i = known.count > CONFIGS_KEPT ? known.count - CONFIGS_KEPT : 0; i < known.count;
         i++)
        if (access(known.items[i], F_OK) == 0 || errno != ENOENT)
            strlist_add(&kept, known.items[i]);
    return path_record_write(store->root_fd, CONFIGS_RECORD, &kept, file_replace, err) < 0 ? -1 : 1;
}

/* At once, since the plan of a retry or a fallback finds the file known. Only the first start can
 * tell: later ones also see the grants of servers from which it is already hidden. */
static void warn_of_config(Plan *plan, bool is_first, const Notifier *notifier)
{
    AUTO_FREE char *doubt = configs_doubt(plan->territory.store, plan->new_config);

    if (!doubt)
        return;
    if (is_first)
        notify_text(notifier, NOTICE_WARNING, "warning", "%s", doubt);
    plan_drop_remark(plan, doubt);
}

static int check_for_newer_configs(const Plan *plan, Error *err)
{
    AUTO_STRLIST StrList configs = {0};

    if (configs_read(plan->territory.store, &configs, err) < 0)
        return -1;
    for (size_t i = 0; i < configs.count; i++) {
        const char *config = configs.items[i];

        if (strlist_has(&plan->known_configs, config) ||
            (plan->new_config && text_equal(config, plan->new_config)))
            continue;
        for (size_t j = 0; j < plan->to_remember.count; j++)
            if (path_is_within(config, plan->to_remember.items[j]))
                return error_set(err, ESTALE, "%s has just become a config file", config);
    }
    return 0;
}

/* A start that runs beside this one may have planned before we wrote, as we before it did. So each
 * looks again after its own write, and at least one of the two sees the other. */
static int record_plan(const ServerStore *store, Plan *plan, const Notifier *notifier, Error *err)
{
    if (plan->new_config) {
        int is_first = remember_config(store, plan, err);

        if (is_first < 0)
            return -1;
        warn_of_config(plan, is_first, notifier);
    }
    for (size_t i = 0; i < plan->to_remember.count; i++)
        if (remember_writable(store, plan->to_remember.items[i], err) < 0)
            return -1;
    return plan->to_remember.count && plan->isolation != ISOLATION_NONE
               ? check_for_newer_configs(plan, err)
               : 0;
}

/* Children first, so that a run that is cut short leaves the top for the next one to notice. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_OWNED_DEPTH.
static int hand_over(int folder, const Plan *plan, unsigned depth, Error *err)
{
    AUTO_STRLIST StrList names = {0};

    if (depth > MAX_OWNED_DEPTH)
        return error_set(err, ELOOP, "its folders are nested more than %d deep", MAX_OWNED_DEPTH);
    if (dir_list(folder, ".", 1 << 24, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        AUTO_CLOSE int inner = open_no_links(folder, name, O_RDONLY | O_DIRECTORY, 0);

        if (inner >= 0 && hand_over(inner, plan, depth + 1, err) < 0)
            return -1;
        if (inner < 0 &&
            fchownat(folder, name, plan->host_uid, plan->host_gid, AT_SYMLINK_NOFOLLOW) < 0)
            return error_errno(err, "cannot change the owner of %s", name);
    }
    if (fchown(folder, plan->host_uid, plan->host_gid) < 0)
        return error_errno(err, "cannot change a folder's owner");
    return 0;
}

static int prepare_state(const ServerStore *store, const Plan *plan, Mount *state, Error *err)
{
    const char *name = path_name(state->source);
    AUTO_CLOSE int fd = -1;
    struct stat status;

    /* The server may have changed the mode of its own folder, even to 0. It cannot have put a link
     * in its place, since it never sees the folder above. */
    if (fstatat(store->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode) &&
        (status.st_mode & ALLPERMS) != 0700 && fchmodat(store->fd, name, 0700, 0) < 0)
        return error_errno(err, "cannot set the mode of '%s'", name);
    if (dir_ensure_beneath(store->fd, name, 0700, &fd, err) < 0)
        return -1;
    if (fstat(fd, &status) < 0)
        return error_errno(err, "cannot look at '%s'", name);
    bool changes_owner = geteuid() == 0 && status.st_uid != plan->host_uid;

    if (changes_owner && server_lock_is_held(store, LOCK_RUNNING))
        return error_set(
            err, EBUSY,
            "a copy of this server runs as the user %u; stop it, or give this one another --name",
            status.st_uid);
    if (changes_owner && hand_over(fd, plan, 0, err) < 0)
        return error_wrap(err, "cannot give '%s' to the user %u", name, plan->host_uid);
    state->device = status.st_dev;
    state->inode = status.st_ino;
    return 0;
}

static int prepare_folder(const ServerStore *store, Plan *plan, const Notifier *notifier,
                          Error *err)
{
    for (size_t i = 0; i < plan->mounts.count; i++)
        if (plan->mounts.items[i].role == ROLE_STATE &&
            prepare_state(store, plan, &plan->mounts.items[i], err) < 0)
            return -1;
    if (mountpoints_make(store, plan, notifier, err) < 0)
        return -1;
    if (plan->policy->requires_oauth)
        tokens_carry_over(store, plan, notifier);
    return 0;
}

int store_record(const ServerStore *store, Plan *plan, const Notifier *notifier, Error *err)
{
    for (size_t i = 0; i < plan->own_folders.count; i++)
        if (dir_ensure_path(plan->own_folders.items[i], 0700, err) < 0)
            return error_wrap(err, "mcpcage's own folder must exist in order to be hidden");
    if (record_plan(store, plan, notifier, err) < 0)
        return blame_store(plan->territory.store, err);
    return 0;
}

static int lock_or_close(ServerStore *store, ServerLock lock, short type, const char *path,
                         Error *err)
{
    if (server_lock_take(store, lock, type, err) == 0)
        return 0;
    close_fd(&store->lock_fd); /* Or store_close would wait as long again. */
    return blame_store(path, err);
}

int store_prepare(ServerStore *store, Plan *plan, const Notifier *notifier, Error *err)
{
    if (lock_or_close(store, LOCK_WORKING, F_WRLCK, plan->territory.store, err) < 0)
        return -1;

    int result = prepare_folder(store, plan, notifier, err);

    (void)server_lock_try(store, LOCK_WORKING, F_UNLCK);
    return result == 0 || err->code == EBUSY ? result : blame_store(plan->territory.store, err);
}

int store_mark_installing(ServerStore *store, const char *path, Error *err)
{
    return lock_or_close(store, LOCK_INSTALLING, F_RDLCK, path, err);
}

void store_close(ServerStore *store)
{
    if (store->lock_fd >= 0)
        mountpoints_release(store);
    close_fd(&store->lock_fd);
    close_fd(&store->fd);
    close_fd(&store->root_fd);
}
