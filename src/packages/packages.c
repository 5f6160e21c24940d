#include "packages/packages.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "packages/answer.h"
#include "packages/step.h"
#include "store/store.h"
#include "supervisor/reporter.h"
#include "supervisor/supervisor.h"

#define RAN_AS_TYPED "it has run that way before, and may keep data in what it downloaded"

/* The server's folder and log, which a warm start leaves to the supervisor. */
typedef struct {
    ServerStore store;
    Reporter *reporter;
} Journal;

#define AUTO_JOURNAL __attribute__((cleanup(journal_close)))

static int journal_open(const Policy *policy, Journal *journal, Error *err)
{
    Log *log = NULL;

    journal->reporter = reporter_new(policy->name, policy->verbose);
    reporter_set_sink(journal->reporter, progress_write, NULL);
    if (store_open(policy->store, policy->name, &journal->store, err) < 0 ||
        log_open(journal->store.fd, policy->name, &log, err) < 0)
        return -1;
    reporter_attach_log(journal->reporter, log);
    return 0;
}

static void journal_close(Journal *journal)
{
    reporter_free(journal->reporter);
    store_close(&journal->store);
}

static int install(const Request *request, Goal goal, bool has_client, Journal *journal,
                   Install *ret, int *ret_status, Error *err)
{
    if (journal_open(request->policy, journal, err) == 0 &&
        store_mark_installing(&journal->store, request->store, err) == 0 &&
        installer_run(request, goal, has_client, journal->store.fd,
                      reporter_notifier(journal->reporter), ret, ret_status, err) == 0)
        return 0;
    return error_wrap(err, "cannot install %s", request->runner.specs.items[0].text);
}

static void set_default(Policy *policy, const Request *request, const char *name, const char *value)
{
    if (!request_variable(request, name))
        *LIST_APPEND(&policy->env) = (EnvRule){
            .name = xstrdup(name), .value = xstrdup(value), .origin = xstrdup("its install")};
}

static void add_variables(Policy *policy, const Request *request, const Install *installed)
{
    const json_t *entries = json_object_get(installed->record, "env");

    /* Left alone, it would save its graph in its own package. */
    if (text_equal(json_string_at(installed->record, "package"),
                   "@modelcontextprotocol/server-memory") &&
        policy->isolation.type != ISOLATION_NONE)
        set_default(policy, request, "MEMORY_FILE_PATH", SANDBOX_WORKSPACE "/memory.jsonl");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const char *entry = json_string_value(json_array_get(entries, i)) ?: "";
        AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
        AUTO_FREE char *path =
            strchr(entry, '=') ? path_join(installed->tree, strchr(entry, '=') + 1) : NULL;

        if (path)
            set_default(policy, request, name, path);
    }
}

static void point_at(Policy *policy, const Request *request, const Install *installed)
{
    PackageView *view = &policy->package;
    const char *bin = request->runner.bin ?: json_string_at(installed->record, "defaultBin");

    view->bin_folder = path_join(installed->tree, json_string_at(installed->record, "binFolder"));

    AUTO_FREE char *own = path_join(view->bin_folder, bin);
    /* As in `npx --package tools node script.js`. */
    char *other = access(own, F_OK) < 0 ? request_find_program(request, bin) : NULL;

    strlist_take(&view->argv, other ?: xstrdup(own));
    for (size_t i = 0; i < request->runner.args.count; i++)
        strlist_add(&view->argv, request->runner.args.items[i]);
    strlist_add(&view->read, installed->tree);
    add_variables(policy, request, installed);
}

/* What can run although the install has failed, in words; or NULL. */
static const char *way_on(const Request *request, const Journal *journal, const Install *pinned,
                          const Error *failure)
{
    if (failure->code == ECANCELED || journal->store.fd < 0)
        return NULL;
    if (pinned->id)
        return request->runner.tool == RUNNER_UV ? NULL : "running the last good install";
    if (failure->code == INSTALL_NOT_POSSIBLE)
        return "running the line as typed, without your registry settings; --as-typed skips the "
               "try";
    return NULL;
}

/* On success, `ready` is what to run, or empty for the line as typed. */
static int install_for_run(const Request *request, bool has_client, Install *ready)
{
    AUTO_JOURNAL Journal journal = {.store = SERVER_STORE_NONE};
    int status = EXIT_REFUSED;
    Error err = {0};

    if (install(request, GOAL_PINNED, has_client, &journal, ready, &status, &err) == 0)
        return 0;

    const char *instead = way_on(request, &journal, ready, &err);

    if (instead)
        error_add_mend(&err, "%s", instead);
    else if (ready->id && err.code == STEP_FAILED)
        error_add_mend(&err,
                       "if the pinned versions do not suit this Python, run 'mcpcage update'");
    reporter_error(journal.reporter, "install-failed", &err);
    if (!instead && has_client && err.code != ECANCELED)
        answer_client(&err);
    return instead ? 0 : status;
}

static bool server_has(const Policy *policy, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/servers/%s", policy->store, policy->name);
    AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd = folder < 0 ? -1 : open_no_links(folder, name, O_PATH, 0);

    return fd >= 0;
}

/* Some servers keep their data in their package, where an install would leave it behind. One
 * with neither a home nor a workspace has never started, so a download in its grants is somebody
 * else's. */
static bool keeps_own_download(const Request *request)
{
    static const char *const places[] = {[RUNNER_NPM] = "home/.npm/_npx",
                                         [RUNNER_PNPM] = "home/.cache/pnpm/dlx",
                                         [RUNNER_UV] = "home/.cache/uv"};
    const Policy *policy = request->policy;

    return !server_has(policy, PIN_RECORD) &&
           (server_has(policy, "home") || server_has(policy, "workspace")) &&
           (server_has(policy, places[request->runner.tool]) || request_sees_download(request));
}

static int look_up(const Policy *policy, Request *request, Install *pinned, int *ret_status,
                   Error *err)
{
    if (request_make(policy, request, ret_status, err) < 0)
        return -1;
    if (request_wants_install(request) && keeps_own_download(request))
        request->as_typed = xstrdup(RAN_AS_TYPED);
    return request_wants_install(request) ? installer_open_pinned(request, pinned, err) : 0;
}

/* Where the user can end it, or counts on a pin or a registry that does not hold; else NULL. */
static const char *mend_for_as_typed(Request *request)
{
    if (text_equal(request->as_typed, RAN_AS_TYPED))
        return "for a pinned, read-only install, run the same line once with 'mcpcage install'; or "
               "add --as-typed";
    if (request->sketch && server_has(request->policy, PIN_RECORD))
        return "its pinned install is not used; if you mean that, add --as-typed";
    if (!request_loses_registry(request))
        return NULL;
    if (request->runner.tool == RUNNER_UV)
        return "it is not given your registry settings, and may ask the public index; add --env "
               "UV_DEFAULT_INDEX=URL, or --as-typed if you mean that";
    return "it is not given your registry settings, and may ask the public registry; add --env "
           "npm_config_registry=URL, or --as-typed if you mean that";
}

static void tell_why_as_typed(Request *request)
{
    const Policy *policy = request->policy;
    const char *mend = mend_for_as_typed(request);
    AUTO_FREE char *message = xasprintf("running the line as typed, since %s", request->as_typed);
    AUTO_JOURNAL Journal journal = {.store = SERVER_STORE_NONE};
    Error ignored; /* The start meets the same fault. */

    if (!mend) {
        if (policy->verbose)
            progress_say(policy->name, "%s", message);
        return;
    }
    (void)journal_open(policy, &journal, &ignored);
    notify(reporter_notifier(journal.reporter),
           &(Notice){NOTICE_WARNING, "warning", message, mend, NULL});
}

int packages_make_ready(Policy *policy, bool has_client)
{
    AUTO_REQUEST Request request = {0};
    AUTO_INSTALL Install ready = INSTALL_NONE;
    int status = EXIT_REFUSED;
    Error err = {0};

    if (look_up(policy, &request, &ready, &status, &err) < 0) {
        supervise_log_refusal(policy->store, policy->name, &err);
        error_add_context(&err, "%s", policy->name);
        error_print(&err);
        return status;
    }
    if (request.as_typed)
        tell_why_as_typed(&request);
    if (!request_wants_install(&request))
        return 0;
    if ((!ready.id || !installer_fits_runtime(&request, &ready)) &&
        (status = install_for_run(&request, has_client, &ready)) != 0)
        return status;
    if (ready.id)
        point_at(policy, &request, &ready);
    ready.lock_fd = -1; /* It stays open for as long as the server runs. */
    return 0;
}

static char *summary_of(const Request *request, const Install *pinned)
{
    if (request->as_typed)
        return xasprintf("the line runs as typed, confined, and downloads into the server's own "
                         "home without your registry settings, since %s",
                         request->as_typed);
    if (pinned->id)
        return xasprintf("%s %s is installed, and pinned until 'mcpcage update'",
                         json_string_at(pinned->record, "package"),
                         json_string_at(pinned->record, "packageVersion"));
    return xasprintf("%s is not installed yet: the first start installs it with %s, and runs its "
                     "program in place of the command shown",
                     request->runner.specs.items[0].text, runner_tool_name(request->runner.tool));
}

static json_t *field_of(const Install *installed, const char *key)
{
    return json_text(installed->id ? json_string_at(installed->record, key) : NULL);
}

int packages_foresee(Policy *policy, json_t **ret, Error *err)
{
    AUTO_REQUEST Request request = {0};
    AUTO_INSTALL Install pinned = INSTALL_NONE;

    if (look_up(policy, &request, &pinned, &(int){0}, err) < 0)
        return -1;
    if (!request.as_typed && !request_wants_install(&request)) {
        *ret = json_null();
        return 0;
    }

    AUTO_FREE char *summary = summary_of(&request, &pinned);

    *ret = json_new_object();
    json_put(*ret, "tool",
             json_text(request.runner.tool ? runner_tool_name(request.runner.tool) : NULL));
    json_put(*ret, "asTyped", json_text(request.as_typed));
    json_put(*ret, "package", field_of(&pinned, "package"));
    json_put(*ret, "version", field_of(&pinned, "packageVersion"));
    json_put(*ret, "install", json_text(pinned.id));
    json_put(*ret, "summary", json_text(summary));
    if (pinned.id)
        point_at(policy, &request, &pinned);
    return 0;
}

int packages_pinned(const Policy *policy, char **ret_name, char **ret_version, Error *err)
{
    AUTO_REQUEST Request request = {0};
    AUTO_INSTALL Install pinned = INSTALL_NONE;
    int found = look_up(policy, &request, &pinned, &(int){0}, err);

    if (found > 0) {
        *ret_name = xstrdup(json_string_at(pinned.record, "package"));
        *ret_version = xstrdup(json_string_at(pinned.record, "packageVersion"));
    }
    return found;
}

/* The packages that `one` has and `other` has not. */
static json_t *only_in(const Install *one, const Install *other)
{
    const json_t *ours = json_object_get(one->record, "contents");
    const json_t *theirs = json_object_get(other->record, "contents");
    json_t *rest = json_new_array();

    for (size_t i = 0; i < json_array_size(ours); i++) {
        bool is_shared = false;

        for (size_t j = 0; !is_shared && j < json_array_size(theirs); j++)
            is_shared = json_equal(json_array_get(ours, i), json_array_get(theirs, j));
        if (!is_shared)
            json_push(rest, json_incref(json_array_get(ours, i)));
    }
    return rest;
}

/* What the server ran until now, also for another line. An update mends a damaged record. */
static int open_previous(const Request *request, bool update, Install *ret, Error *err)
{
    AUTO_JSON json_t *pin = NULL;

    if (pin_read(request->store, request->policy->name, &pin, err) == 0 &&
        (!pin || install_open(request->store, json_string_at(pin, "install"), ret, err) >= 0))
        return 0;
    return update && err->code == EBADMSG ? 0 : -1;
}

int packages_install(const Policy *policy, bool update, json_t **ret, Error *err)
{
    AUTO_REQUEST Request request = {0};
    AUTO_JOURNAL Journal journal = {.store = SERVER_STORE_NONE};
    AUTO_INSTALL Install before = INSTALL_NONE;
    AUTO_INSTALL Install after = INSTALL_NONE;
    int ignored = 0;

    if (request_make(policy, &request, &ignored, err) < 0)
        return -1;
    if (request.as_typed)
        return error_set(err, EINVAL, "%s has nothing to install: its line runs as typed, since %s",
                         policy->name, request.as_typed);
    if (!request_wants_install(&request))
        return error_set(err, EINVAL,
                         "%s has nothing to install: it is not started by npx, pnpm dlx or uvx",
                         policy->name);
    if (open_previous(&request, update, &before, err) < 0)
        return -1;
    if (install(&request, update ? GOAL_NEWEST : GOAL_PINNED, false, &journal, &after, &ignored,
                err) < 0) {
        notify(reporter_notifier(journal.reporter),
               &(Notice){NOTICE_RECORD, "install-failed", err->message, err->mend, NULL});
        if (before.id && (!err->mend[0] || text_equal(err->mend, STEP_MEND_OF_SCRIPT)))
            error_add_mend(err, "%s stays at %s", policy->name,
                           json_string_at(before.record, "packageVersion"));
        return -1;
    }
    *ret = json_new_object();
    json_put(*ret, "name", json_text(policy->name));
    json_put(*ret, "package", field_of(&after, "package"));
    json_put(*ret, "version", field_of(&after, "packageVersion"));
    json_put(*ret, "previousVersion", field_of(&before, "packageVersion"));
    json_put(*ret, "install", json_text(after.id));
    json_put(*ret, "changed", json_boolean(!before.id || !text_equal(before.id, after.id)));
    json_put(*ret, "added", only_in(&after, &before));
    json_put(*ret, "removed", only_in(&before, &after));
    return 0;
}
