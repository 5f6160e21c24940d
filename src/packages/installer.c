#include "packages/installer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <time.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/remove.h"
#include "base/text.h"
#include "packages/transcript.h"
#include "packages/tree.h"

enum {
    LOCK_POLL_MS = 50,
    LOCK_BYTES = 1 << 30,
};

int installer_open_pinned(const Request *request, Install *ret, Error *err)
{
    AUTO_JSON json_t *pin = NULL;

    if (pin_read(request->store, request->policy->name, &pin, err) < 0)
        return -1;
    if (!pin || !text_equal(json_string_at(pin, "request"), request->key))
        return 0;
    return install_open(request->store, json_string_at(pin, "install"), ret, err);
}

bool installer_fits_runtime(const Request *request, const Install *install)
{
    const char *made_for = json_string_at(install->record, "runtime");
    AUTO_FREE char *runtime =
        *made_for
            ? request_runtime(request, install->tree, json_string_at(install->record, "binFolder"))
            : NULL;

    return !runtime || text_equal(runtime, made_for);
}

int installer_scratch(const Installer *installer, const char *name, char **ret, Error *err)
{
    AUTO_CLOSE int work = -1;
    AUTO_CLOSE int made = -1;

    if (dir_ensure_beneath(installer->install.fd, "work", 0700, &work, err) < 0 ||
        remove_tree(work, name, err) < 0 || dir_ensure_beneath(work, name, 0700, &made, err) < 0)
        return -1;
    *ret = xasprintf("%s/work/%s", installer->install.folder, name);
    return 0;
}

int installer_write(const char *folder, const char *name, const char *text, Error *err)
{
    AUTO_FREE char *path = path_join(folder, name);
    AUTO_FREE char *parent = path_parent(path);

    if (dir_ensure_path(parent, 0700, err) < 0)
        return -1;

    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY, 0);

    if (fd < 0)
        return error_errno(err, "cannot open %s", parent);
    return file_replace_hastily(fd, path_name(path), text, strlen(text), err);
}

static void findings_clear(Findings *found)
{
    strlist_clear(&found->unbuilt);
    free(found->package);
    free(found->version);
    free(found->bin_folder);
    free(found->default_bin);
    strlist_clear(&found->contents);
    strlist_clear(&found->env);
    *found = (Findings){0};
}

int installer_empty_tree(Installer *installer, Error *err)
{
    AUTO_CLOSE int made = -1;

    findings_clear(&installer->found);
    if (remove_tree(installer->install.fd, "tree", err) < 0)
        return -1;
    return dir_ensure_beneath(installer->install.fd, "tree", 0755, &made, err);
}

int installer_cache(const Installer *installer, char **ret, Error *err)
{
    const Request *request = installer->request;
    const InstallPolicy *policy = &request->policy->install;
    RunnerTool tool = request->runner.tool;
    const char *chosen = tool == RUNNER_UV     ? policy->uv_cache
                         : tool == RUNNER_PNPM ? policy->pnpm_store
                                               : NULL;
    AUTO_FREE char *shared =
        chosen ? xstrdup(chosen) : path_join(request->store, CACHE_FOLDERS[tool]);
    bool is_exposed = request_distrusts(request, shared);

    if (is_exposed)
        notify_text(installer->notifier, NOTICE_WARNING, "warning",
                    "not using the cache %s, since a server can or could write it", shared);
    /* Where its registry does not answer, npm passes off its cache as the newest version. */
    if (is_exposed || installer->settings.own.count ||
        (tool == RUNNER_NPM && installer->goal == GOAL_NEWEST))
        return installer_scratch(installer, "cache", ret, err);
    if (dir_ensure_path(shared, 0700, err) < 0)
        return error_wrap(err, "cannot use the cache");
    *ret = realpath(shared, NULL);
    return *ret ? 0 : error_errno(err, "cannot use the cache %s", shared);
}

static int take_locks(Installer *installer, int fd, Error *err)
{
    const Request *request = installer->request;
    off_t byte = 1 + (off_t)(strtoull(request->key, NULL, 16) % LOCK_BYTES);

    for (bool has_told = false;
         !installs_try_lock(fd, LOCK_CACHES, F_RDLCK) || !installs_try_lock(fd, byte, F_WRLCK);
         has_told = true) {
        if (errno != EAGAIN && errno != EACCES)
            return error_errno(err, "cannot lock the store");
        if (!has_told)
            progress_say(request->policy->name, "waiting for another install");
        if (watch_wait(&installer->watch, -1, LOCK_POLL_MS, err) < 0)
            return -1;
    }
    watch_restart_clock(&installer->watch);
    return 0;
}

static json_t *json_list(const StrList *list)
{
    json_t *array = json_new_array();

    for (size_t i = 0; i < list->count; i++)
        json_push(array, json_text(list->items[i]));
    return array;
}

/* All that the user's settings add to the request. Only a hash is stored, since the path of a
 * registry's address may be a token. No package has a say in it, so a weak hash will do. */
static char *hash_settings(const Installer *installer)
{
    const Settings *settings = &installer->settings;
    const Policy *policy = installer->request->policy;
    const StrList *lists[] = {&settings->addresses, &settings->own, &settings->public_files,
                              &installer->found.unbuilt};
    uint64_t hash = TEXT_HASH_START;

    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            hash = text_hash(hash, lists[i]->items[j], strlen(lists[i]->items[j]) + 1);
    /* What was made without a sandbox is not for those who asked for one. */
    return xasprintf("%s-%016" PRIx64 "-%d%d%d", installer->request->key, hash,
                     settings->ignores_scripts, policy->install.network,
                     policy->isolation.type == ISOLATION_NONE);
}

static json_t *describe(const Installer *installer)
{
    const Request *request = installer->request;
    const Findings *found = &installer->found;
    bool is_shareable = !found->is_from_source && !installer->outdated;
    json_t *record = json_new_object();

    for (size_t i = 0; i < request->runner.specs.count; i++)
        is_shareable &= request->runner.specs.items[i].kind == SPEC_REGISTRY;

    AUTO_FREE char *recipe = is_shareable ? hash_settings(installer) : NULL;
    AUTO_FREE char *runtime =
        found->needs_runtime ? request_runtime(request, installer->install.tree, found->bin_folder)
                             : NULL;

    json_put(record, "tool", json_text(runner_tool_name(request->runner.tool)));
    json_put(record, "package", json_text(found->package));
    json_put(record, "packageVersion", json_text(found->version));
    json_put(record, "binFolder", json_text(found->bin_folder));
    json_put(record, "defaultBin", json_text(found->default_bin));
    json_put(record, "recipe", json_text(recipe));
    json_put(record, "runtime", json_text(runtime));
    json_put(record, "contents", json_list(&found->contents));
    return record;
}

/* Looks for a whole install that this one would turn out the same as. */
static bool find_twin(const Installer *installer, const json_t *record, Install *ret)
{
    static const char *const keys[] = {"recipe", "runtime", "contents"};
    const Request *request = installer->request;
    AUTO_STRLIST StrList ids = {0};
    Error ignored;

    if (*json_string_at(record, "recipe"))
        (void)installs_list(request->store, &ids, &ignored);
    for (size_t i = 0; i < ids.count; i++) {
        AUTO_INSTALL Install other = INSTALL_NONE;
        bool is_same = install_open(request->store, ids.items[i], &other, &ignored) > 0;

        for (size_t k = 0; is_same && k < ARRAY_LEN(keys); k++)
            is_same = json_equal(json_object_get(record, keys[k]),
                                 json_object_get(other.record, keys[k]));
        if (is_same && installer_fits_runtime(request, &other)) {
            install_move(ret, &other);
            return true;
        }
    }
    return false;
}

static int check_program(const Installer *installer, Error *err)
{
    const Findings *found = &installer->found;
    const char *bin = installer->request->runner.bin ?: found->default_bin;
    AUTO_FREE char *path =
        bin ? xasprintf("%s/%s/%s", installer->install.tree, found->bin_folder, bin) : NULL;
    AUTO_FREE char *other = bin ? request_find_program(installer->request, bin) : NULL;

    if (path && (other || access(path, F_OK) == 0))
        return 0;
    if (bin)
        error_fill(err, ENOENT, "%s has no program '%s'", found->package, bin);
    else
        error_fill(err, ENOENT, "%s does not name one program to run", found->package);
    return error_mend(err, "name the package with %s, and then its program",
                      installer->request->runner.tool == RUNNER_UV ? "--from" : "--package");
}

static int complete(Installer *installer, json_t *record, Error *err)
{
    char now[sizeof "2000-01-01T00:00:00Z"] = "";
    uint64_t bytes = 0;
    struct tm utc;

    if (tree_seal(installer->install.fd, "tree", &(StrList){0}, &bytes, err) < 0 ||
        check_program(installer, err) < 0 || watch_wait(&installer->watch, -1, 0, err) < 0)
        return -1;
    if (gmtime_r(&(time_t){time(NULL)}, &utc))
        (void)strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", &utc);
    json_put(record, "env", json_list(&installer->found.env));
    json_put(record, "bytes", json_integer((json_int_t)bytes));
    json_put(record, "installedAt", json_text(now));
    return install_finish(&installer->install, record, err);
}

static int fill(Installer *installer, Install *ret, Error *err)
{
    const Ecosystem *ecosystem =
        installer->request->runner.tool == RUNNER_UV ? &PYTHON_ECOSYSTEM : &NODE_ECOSYSTEM;
    uint64_t bytes = 0;

    if (installer_empty_tree(installer, err) < 0 || ecosystem->fetch(installer, err) < 0 ||
        tree_seal(installer->install.fd, "tree", &installer->settings.secrets, &bytes, err) < 0)
        return -1;

    AUTO_JSON json_t *record = describe(installer);

    if (find_twin(installer, record, ret))
        return check_program(installer, err);
    if (ecosystem->build(installer, err) < 0 || complete(installer, record, err) < 0)
        return -1;
    install_move(ret, &installer->install);
    return 0;
}

static int make_install(Installer *installer, Install *ret, Error *err)
{
    const Request *request = installer->request;
    const PackageSpec *spec = &request->runner.specs.items[0];
    Error later;

    installs_sweep(request->store);
    settings_gather(request, &installer->settings);
    if (installer->settings.faults.count) {
        error_fill(err, EINVAL, "%s", installer->settings.faults.items[0]);
        return error_mend(err, "correct that file");
    }
    /* To go on without it could put a public package in the place of a private one. */
    if (installer->settings.obstacles.count)
        return error_set(err, INSTALL_NOT_POSSIBLE, "%s", installer->settings.obstacles.items[0]);
    if (installer->settings.has_pnpm_hooks)
        notify_text(installer->notifier, NOTICE_WARNING, "warning",
                    "the hooks of your global-pnpmfile are not run, since a download runs no code");
    if (install_create(request->store, path_name(spec->name ?: "package"), &installer->install,
                       err) < 0)
        return -1;

    int result = fill(installer, ret, err);

    if (installer->install.id && install_remove(request->store, &installer->install, &later) < 0)
        notify_text(installer->notifier, NOTICE_WARNING, "warning", "%s", later.message);
    return result;
}

static int pin(const Installer *installer, int server_fd, const Install *install,
               uint64_t started_ms, Error *err)
{
    const char *package = json_string_at(install->record, "package");
    const char *version = json_string_at(install->record, "packageVersion");
    AUTO_JSON json_t *fields = json_new_object();
    AUTO_FREE char *message = xasprintf("installed %s %s in %.1fs", package, version,
                                        (double)(clock_now_ms() - started_ms) / 1000);

    json_put(fields, "install", json_text(install->id));
    json_put(fields, "package", json_text(package));
    json_put(fields, "packageVersion", json_text(version));

    AUTO_JSON json_t *record = must_have(json_copy(fields));

    json_put(record, "request", json_text(installer->request->key));
    if (record_write(server_fd, PIN_RECORD, record, err) < 0)
        return -1;
    notify(installer->notifier, &(Notice){NOTICE_RECORD, "install", message, NULL, fields});
    if (!installer->request->policy->verbose)
        progress_say(installer->request->policy->name, "%s", message);
    return 0;
}

static int run_locked(Installer *installer, int server_fd, Install *ret, Error *err)
{
    const Request *request = installer->request;
    AUTO_INSTALL Install pinned = INSTALL_NONE;
    AUTO_INSTALL Install made = INSTALL_NONE;
    AUTO_CLOSE int lock_fd = -1;

    if (installs_open_lock(request->store, &lock_fd, err) < 0 ||
        take_locks(installer, lock_fd, err) < 0 ||
        (installer->goal == GOAL_PINNED && installer_open_pinned(request, &pinned, err) < 0))
        return -1;
    if (pinned.id && installer_fits_runtime(request, &pinned)) {
        install_move(ret, &pinned);
        return 0;
    }
    if (pinned.id)
        progress_say(request->policy->name, "making the install again, since it is for %s",
                     json_string_at(pinned.record, "runtime"));

    uint64_t started_ms = clock_now_ms();

    installer->outdated = pinned.id ? &pinned : NULL;

    int result = make_install(installer, &made, err);

    installer->outdated = NULL;
    if (result < 0 || pin(installer, server_fd, &made, started_ms, err) < 0)
        return -1;
    install_move(ret, &made);
    return 0;
}

int installer_run(const Request *request, Goal goal, bool has_client, int server_fd,
                  const Notifier *notifier, Install *ret, int *ret_status, Error *err)
{
    Installer installer = {
        .request = request, .goal = goal, .notifier = notifier, .install = INSTALL_NONE};
    int result =
        watch_begin(&installer.watch, request->policy->install.timeout_ms, has_client, err);

    if (result == 0)
        result = run_locked(&installer, server_fd, ret, err);
    if (installer.watch.status)
        *ret_status = installer.watch.status;
    watch_end(&installer.watch);
    findings_clear(&installer.found);
    install_close(&installer.install);
    settings_clear(&installer.settings);
    strlist_clear(&installer.warnings);
    return result;
}
