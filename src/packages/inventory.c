#include "packages/inventory.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/remove.h"
#include "base/text.h"
#include "packages/installs.h"
#include "store/log.h"
#include "store/server_lock.h"

enum {
    MAX_ENTRIES = 65536
};

/* For each install, the servers that are pinned to it. A pin that cannot be read is an error, since
 * it may name any of them. */
static int read_pins(const char *store, json_t **ret, Error *err)
{
    AUTO_FREE char *folder = path_join(store, "servers");
    AUTO_STRLIST StrList names = {0};
    AUTO_JSON json_t *users = json_new_object();

    if (dir_list(AT_FDCWD, folder, MAX_ENTRIES, &names, err) < 0 && err->code != ENOENT)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_JSON json_t *pin = NULL;

        if (pin_read(store, names.items[i], &pin, err) < 0)
            return -1;

        const char *id = json_string_at(pin, "install");

        if (!json_object_get(users, id))
            json_put(users, id, json_new_array());
        json_push(json_object_get(users, id), json_text(names.items[i]));
    }
    *ret = TAKE_PTR(users);
    return 0;
}

static json_t *describe(const char *store, const char *id, const json_t *users)
{
    static const char *const fields[][2] = {{"tool", "tool"},
                                            {"package", "package"},
                                            {"version", "packageVersion"},
                                            {"bytes", "bytes"},
                                            {"installedAt", "installedAt"}};
    AUTO_FREE char *path = xasprintf("%s/" PACKAGES_FOLDER "/%s/" INSTALL_RECORD, store, id);
    AUTO_JSON json_t *record = NULL;
    json_t *entry = json_new_object();
    Error ignored; /* It is listed as not whole. */

    (void)record_read(AT_FDCWD, path, &record, &ignored);
    json_put(entry, "id", json_text(id));
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        json_put(entry, fields[i][0],
                 json_incref(json_object_get(record, fields[i][1])) ?: json_null());
    json_put(entry, "servers", json_incref(json_object_get(users, id)) ?: json_new_array());
    json_put(entry, "running", json_boolean(install_is_in_use(store, id)));
    return entry;
}

static char *real_path_of(const char *store)
{
    return realpath(store, NULL) ?: xstrdup(store);
}

int inventory_list(const char *store, json_t **ret, Error *err)
{
    AUTO_FREE char *real = real_path_of(store);
    AUTO_STRLIST StrList ids = {0};
    AUTO_JSON json_t *users = NULL;

    if (installs_list(real, &ids, err) < 0 || read_pins(real, &users, err) < 0)
        return -1;
    *ret = json_new_array();
    for (size_t i = 0; i < ids.count; i++)
        json_push(*ret, describe(real, ids.items[i], users));
    return 0;
}

/* Whoever pins an install holds it meanwhile, so pins that are read under its lock are final. */
static int remove_if_unused(const char *store, const char *id, Error *err)
{
    AUTO_INSTALL Install install = INSTALL_NONE;
    AUTO_JSON json_t *users = NULL;
    int seized = install_seize(store, id, &install, err);

    if (seized <= 0)
        return seized;
    if (read_pins(store, &users, err) < 0)
        return -1;
    if (json_object_get(users, id))
        return 0;
    return install_remove(store, &install, err) < 0 ? -1 : 1;
}

int inventory_prune(const char *store, bool is_dry_run, json_t **ret, Error *err)
{
    AUTO_FREE char *real = real_path_of(store);
    AUTO_JSON json_t *all = NULL;
    AUTO_JSON json_t *removed = json_new_array();

    if (inventory_list(real, &all, err) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *entry = json_array_get(all, i);

        if (json_array_size(json_object_get(entry, "servers")) ||
            json_is_true(json_object_get(entry, "running")))
            continue;

        int result = is_dry_run ? 1 : remove_if_unused(real, json_string_at(entry, "id"), err);

        if (result < 0)
            return -1;
        if (result)
            json_push(removed, json_incref(entry));
    }
    *ret = TAKE_PTR(removed);
    return 0;
}

int inventory_prune_caches(const char *store, Error *err)
{
    AUTO_FREE char *real = real_path_of(store);
    AUTO_CLOSE int fd = open(real, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int lock_fd = -1;

    if (fd < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot open the store at %s", store);
    if (installs_open_lock(real, &lock_fd, err) < 0)
        return -1;
    if (!installs_try_lock(lock_fd, LOCK_CACHES, F_WRLCK)) {
        error_fill(err, EBUSY, "an install or another prune is using the caches");
        return error_mend(err, "try again when it has ended");
    }
    for (RunnerTool tool = RUNNER_NPM; tool <= RUNNER_UV; tool++)
        if (remove_tree(fd, CACHE_FOLDERS[tool], err) < 0)
            return error_wrap(err, "in %s/%s", store, CACHE_FOLDERS[tool]);
    return 0;
}

int inventory_reset(int server_fd, const char *name, Error *err)
{
    static const char *const kept[] = {"lock", LOG_FILE, LOG_OLDER_FILE, NULL};
    AUTO_CLOSE int lock_fd = open_no_links(server_fd, "lock", O_RDWR | O_CREAT, 0600);
    AUTO_STRLIST StrList names = {0};
    /* All the bytes of store/server_lock.h. */
    struct flock all = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    if (lock_fd < 0 || fcntl(lock_fd, F_OFD_SETLK, &all) < 0) {
        if (lock_fd < 0 || (errno != EAGAIN && errno != EACCES))
            return error_errno(err, "cannot lock the folder of %s", name);
        if (server_lock_is_held(&(ServerStore){.lock_fd = lock_fd}, LOCK_INSTALLING)) {
            error_fill(err, EBUSY, "%s is being installed, so nothing was removed", name);
            return error_mend(err, "try again when that has ended; 'mcpcage ps' shows its steps");
        }
        error_fill(err, EBUSY, "%s is running, so nothing was removed", name);
        return error_mend(err, "end it first, with 'mcpcage stop %s'", name);
    }
    if (dir_list(server_fd, ".", MAX_ENTRIES, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++)
        if (!text_is_one_of(names.items[i], kept) &&
            remove_tree(server_fd, names.items[i], err) < 0)
            return error_wrap(err, "cannot remove the %s of %s", names.items[i], name);
    return 0;
}
