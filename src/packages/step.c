#include "packages/step.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "backend/fallback.h"
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "policy/load.h"
#include "policy/spec.h"
#include "store/log.h"
#include "supervisor/supervisor.h"

enum {
    HEARTBEAT_MS = 5000,
    GRACE_MS = 1200, /* An SDK's SIGKILL comes 2 s after its SIGTERM. */
    CHUNK_BYTES = 16 << 10,
    FEW_BYTES = 1 << 20,
    FEW_FILES = 100,
};

typedef struct {
    int status;
    Error refusal; /* Why its supervisor refused or ended it, if it did. */
} Outcome;

void step_add(Step *step, ...)
{
    va_list args;

    va_start(args, step);
    for (const char *word; (word = va_arg(args, const char *));)
        strlist_add(&step->argv, word);
    va_end(args);
}

void step_add_options(Step *step, const Request *request, const char *left_out)
{
    for (size_t i = 0; i < request->runner.options.count; i++) {
        const char *option = request->runner.options.items[i];

        if (!left_out || !text_starts_with(option, left_out))
            strlist_take(&step->argv, step->kind == STEP_DOWNLOAD ? xstrdup(option)
                                                                  : without_credentials(option));
    }
}

/* In a process of its own, since a supervisor gives up the right to start another sandbox. */
static _Noreturn void become_supervisor(Installer *installer, const Policy *policy, int output)
{
    watch_end(&installer->watch); /* First, since it frees a descriptor for the next line. */

    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        dup2(output, STDERR_FILENO) < 0)
        _exit(EXIT_REFUSED);
    _exit(supervise(policy));
}

static int follow_output(Installer *installer, Step *step, int output, Error *err)
{
    uint64_t started_ms = clock_now_ms();
    char bytes[CHUNK_BYTES];

    for (;;) {
        int ready = watch_wait(&installer->watch, output, HEARTBEAT_MS, err);
        ssize_t size = ready > 0 ? read(output, bytes, sizeof bytes) : 0;

        if (ready < 0)
            return -1;
        if (size < 0)
            return error_errno(err, "cannot read the install's output");
        if (ready && size == 0)
            return 0;
        transcript_add(&step->transcript, bytes, (size_t)size);
        if (!ready)
            progress_say(installer->request->policy->name, "still %s (%" PRIu64 "s)", step->what,
                         (clock_now_ms() - started_ms) / 1000);
    }
}

static int run_policy(Installer *installer, Step *step, const Policy *policy, int *ret_status,
                      Error *err)
{
    int ends[2];
    int status = 0;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot make a pipe");

    AUTO_CLOSE int output = ends[0];
    pid_t child = fork();

    if (child == 0) {
        close_fd(&output);
        become_supervisor(installer, policy, ends[1]);
    }
    close_fd(&ends[1]);
    if (child < 0)
        return error_errno(err, "cannot start the install's sandbox");
    if (follow_output(installer, step, output, err) < 0) {
        close_fd(&output);
        (void)kill(child, SIGTERM);
        process_reap(child, GRACE_MS);
        return -1;
    }
    transcript_finish(&step->transcript);
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return error_errno(err, "cannot wait for the install's sandbox");
    *ret_status = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
    return 0;
}

static void note_event(Installer *installer, const json_t *entry, Outcome *outcome)
{
    static const char *const endings[] = {"refused", "failed", "limit", "stop", NULL};
    const char *event = json_string_at(entry, "event");
    const char *message = json_string_at(entry, "message");

    if (text_is_one_of(event, endings)) {
        error_fill(&outcome->refusal, EPERM, "%s", message);
        if (text_equal(event, "refused"))
            error_add_mend(&outcome->refusal, "%s", json_string_at(entry, "mend"));
    } else if (text_equal(json_string_at(entry, "level"), "warning") &&
               !strlist_has(&installer->warnings, message)) {
        strlist_add(&installer->warnings, message);
        notify_text(installer->notifier, NOTICE_WARNING, "warning", "for the install: %s", message);
    }
    if (text_equal(json_string_at(entry, "level"), "denial"))
        notify_text(installer->notifier, NOTICE_DENIAL, "install-denied", "for the install, %s",
                    message);
}

/* A package can choose its status and its output, but cannot write to the log. */
static void read_log(Installer *installer, const char *name, Outcome *outcome)
{
    AUTO_FREE char *path = xasprintf("%s/servers/%s", installer->request->store, name);
    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
    LogReader *reader = NULL;
    json_t *entry = NULL;
    Error ignored;

    if (fd < 0 || log_reader_open(fd, &reader, &ignored) < 0)
        return;
    for (; log_reader_next(reader, &entry, &ignored) > 0; json_decref(entry))
        note_event(installer, entry, outcome);
    log_reader_close(reader);
}

static int attempt(Installer *installer, Step *step, Outcome *ret, Error *err)
{
    const Request *request = installer->request;
    Policy *policy = NULL;
    Error later;

    *ret = (Outcome){0};
    transcript_clear(&step->transcript);
    step->transcript = (Transcript){.name = step->is_quiet ? NULL : request->policy->name,
                                    .secrets = &installer->settings.secrets};
    if (step_make_policy(installer, step, &policy, err) < 0)
        return -1;

    int result = run_policy(installer, step, policy, &ret->status, err);

    read_log(installer, policy->name, ret);
    policy_free(policy);
    /* No step finds what another has left in its home. */
    if (install_remove_server(request->store, &installer->install, result < 0 ? &later : err) < 0)
        return -1;
    return result;
}

static bool can_start(const Installer *installer, const Step *step)
{
    Policy *policy = NULL;
    Plan *plan = NULL;
    Error ignored;
    bool can = step_make_policy(installer, step, &policy, &ignored) == 0 &&
               fallback_foresee(policy, &plan, &ignored) == 0;

    plan_free(plan);
    policy_free(policy);
    return can;
}

/* Builds get public hosts where a back end can filter, and else no more than the server has. */
static void settle_network(Installer *installer, const Step *step)
{
    bool is_open = installer->request->policy->network.mode == NETWORK_FULL;

    installer->has_settled_network = true;
    if (!can_start(installer, step)) {
        installer->lacks_host_rules = true;
        /* If it still cannot, the fault lies elsewhere, and the start reports it. */
        installer->lacks_host_rules = can_start(installer, step);
    }
    if (installer->lacks_host_rules)
        notify_text(installer->notifier, NOTICE_WARNING, "warning",
                    "no back end here filters hosts, so install scripts and builds get %s",
                    is_open ? "the host's network, as the server does" : "no network");
    else if (!is_open)
        notify(installer->notifier,
               &(Notice){NOTICE_WARNING, "warning",
                         "install scripts and builds can reach public hosts, unlike the server; "
                         "they see none of its files or variables",
                         "to keep them offline, add --install-net none", NULL});
}

/* Node's mkdir reports a full disk as a missing or an existing file. */
static bool is_disk_nearly_full(const Installer *installer)
{
    struct statvfs disk;

    return fstatvfs(installer->install.fd, &disk) == 0 &&
           ((disk.f_blocks && disk.f_bavail * disk.f_frsize < FEW_BYTES) ||
            (disk.f_files && disk.f_favail < FEW_FILES));
}

int step_run(Installer *installer, Step *step, Error *err)
{
    Outcome outcome;

    if (!step->is_quiet)
        progress_say(installer->request->policy->name, "%s", step->what);
    if (step_filters_hosts(installer, step) && !installer->has_settled_network)
        settle_network(installer, step);
    if (attempt(installer, step, &outcome, err) < 0)
        return -1;
    if (outcome.status == 0 && !outcome.refusal.code)
        return 0;
    if (outcome.refusal.code) {
        *err = outcome.refusal;
        return error_wrap(err, "while %s", step->what);
    }

    AUTO_FREE char *reason = transcript_reason(&step->transcript);

    error_fill(err, STEP_FAILED, "%s failed with status %d%s%s", step->what, outcome.status,
               *reason ? ": " : "", reason);
    if (transcript_has(&step->transcript, "ENOSPC"))
        return error_mend(err, STEP_MEND_OF_FULL_DISK);
    if (step->kind == STEP_DOWNLOAD && installer->settings.is_offline)
        return error_mend(err, "a variable such as npm_config_offline or UV_OFFLINE keeps it from "
                               "the registry; unset that for one 'mcpcage install' or 'update'");
    return is_disk_nearly_full(installer)
               ? error_mend(err, "the store's disk is nearly full: " STEP_MEND_OF_FULL_DISK)
               : -1;
}

void step_clear(Step *step)
{
    strlist_clear(&step->argv);
    free(step->bin_folder);
    strlist_clear(&step->env);
    strlist_clear(&step->grants);
    strlist_clear(&step->read);
    strlist_clear(&step->write);
    transcript_clear(&step->transcript);
}

int step_copy(Installer *installer, const char *from, const char *to, Error *err)
{
    bool is_install = installer->outdated && text_equal(from, installer->outdated->tree);
    AUTO_FREE char *all = path_join(from, ".");
    AUTO_STEP Step step = {
        .kind = STEP_LOCAL, .what = "copying", .is_quiet = true, .runs_other = true, .cwd = to};

    step_add(&step, "/bin/cp", "-R", "-P", "--", all, to, NULL);
    strlist_add(is_install ? &step.read : &step.grants, from);
    strlist_add(&step.write, to);
    if (step_run(installer, &step, err) == 0)
        return 0;
    return !is_install && err->code == STEP_FAILED &&
                   transcript_has(&step.transcript, "Permission denied") &&
                   !transcript_has(&step.transcript, "No space")
               ? 0
               : -1;
}
