#include "doctor/scratch.h"

#include <fcntl.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/process.h"
#include "base/remove.h"
#include "base/text.h"
#include "plan/platform.h"
#include "plan/resolve.h"
#include "store/log.h"

#define PROBE_NAME "mcpcage-probe"

/* What comes before this in a refusal only names the back end. */
#define NOTHING_RAN "so nothing was run: "

enum {
    MAX_RECORDS = 1 << 20
};

Cage cage_of(const Policy *policy, Isolation type)
{
    if (type != ISOLATION_CONTAINER)
        return (Cage){.type = type};
    return (Cage){type, policy->isolation.image, ENGINE_NAMES[policy->isolation.engine]};
}

static void remove_folder(const char *folder)
{
    AUTO_FREE char *parent = path_parent(folder);
    AUTO_CLOSE int parent_fd = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    Error err;

    if (remove_tree(parent_fd, path_name(folder), &err) == 0)
        return;
    error_add_context(&err, "cannot remove %s", folder);
    error_print(&err);
}

/* Not /tmp by choice: a sandbox has its own, which would hide a canary whatever the policy. */
static int make_folder(Scratch *scratch, Error *err)
{
    const char *const places[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm"};

    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        AUTO_FREE char *real = places[i] ? realpath(places[i], NULL) : NULL;
        AUTO_FREE char *pattern = real ? path_join(real, "mcpcage-XXXXXX") : NULL;

        if (pattern && !(i == 0 && text_equal(real, "/tmp")) && mkdtemp(pattern)) {
            scratch->folder = TAKE_PTR(pattern);
            return 0;
        }
    }
    error_errno(err, "cannot make a temporary folder");
    return error_mend(err, "set TMPDIR to a folder that you can write");
}

/* All that we run inherits the lifeline, so the janitor waits until the last of it has gone. */
static int start_janitor(Scratch *scratch, Error *err)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot make a pipe");
    scratch->lifeline = ends[1];

    AUTO_CLOSE int waiting = ends[0];
    pid_t child = fcntl(scratch->lifeline, F_SETFD, 0) < 0 ? -1 : fork();
    char byte = 0;

    if (child == 0) {
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            (void)close(fd);
        if (setsid() > 0 && close_fds_except(waiting) == 0 && read(waiting, &byte, 1) == 0)
            remove_folder(scratch->folder);
        _exit(0);
    }
    if (child < 0)
        return error_errno(err, "cannot start a process");
    scratch->janitor = child;
    return 0;
}

static int find_programs(Scratch *scratch, Error *err)
{
    scratch->mcpcage = realpath("/proc/self/exe", NULL);
    if (!scratch->mcpcage)
        return error_errno(err, "cannot find mcpcage's own program in /proc/self/exe");
    scratch->probe = platform_own_program(PROBE_NAME);
    if (scratch->probe)
        return 0;
    error_set(err, ENOENT, PROBE_NAME " was not found beside %s", scratch->mcpcage);
    return error_mend(err, "keep it with mcpcage-init, or install mcpcage again");
}

int scratch_open(Scratch *scratch, Error *err)
{
    /* If it came to us ignored, no child could be waited for. */
    if (signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        return error_errno(err, "cannot wait for child processes");
    for (char **variable = environ; *variable; variable++)
        if (!text_starts_with(*variable, "MCP") && !text_starts_with(*variable, "DEBUG="))
            strlist_add(&scratch->env, *variable);
    if (find_programs(scratch, err) < 0 || make_folder(scratch, err) < 0)
        return -1;
    scratch_set_variable(scratch, "TMPDIR", scratch->folder);
    return start_janitor(scratch, err);
}

void scratch_close(Scratch *scratch)
{
    if (scratch->folder)
        remove_folder(scratch->folder);
    if (scratch->janitor)
        process_reap(scratch->janitor, 0);
    close_fd(&scratch->lifeline);
    free(scratch->folder);
    free(scratch->mcpcage);
    free(scratch->probe);
    strlist_clear(&scratch->env);
    *scratch = SCRATCH_NONE;
}

int scratch_learn_territory(const Scratch *scratch, const char *store, Error *err)
{
    AUTO_FREE char *any_record = territory_record_name("/");
    AUTO_FREE char *records = path_parent(any_record);
    AUTO_FREE char *theirs = path_join(store, records);
    AUTO_FREE char *ours = xasprintf("%s/store/%s", scratch->folder, records);
    AUTO_STRLIST StrList names = {0};

    if (access(theirs, F_OK) < 0)
        return 0;
    if (dir_list(AT_FDCWD, theirs, MAX_RECORDS, &names, err) < 0 ||
        dir_ensure_path(ours, 0700, err) < 0)
        return -1;
    /* A record counts by its name alone. */
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *record = path_join(ours, names.items[i]);

        if (mknod(record, S_IFREG | 0600, 0) < 0)
            return error_errno(err, "cannot create %s", record);
    }
    return 0;
}

void scratch_set_variable(Scratch *scratch, const char *name, const char *value)
{
    AUTO_FREE char *prefix = xasprintf("%s=", name);
    StrList env = {0};

    for (size_t i = 0; i < scratch->env.count; i++)
        if (!text_starts_with(scratch->env.items[i], prefix))
            strlist_add(&env, scratch->env.items[i]);
    strlist_addf(&env, "%s%s", prefix, value);
    strlist_clear(&scratch->env);
    scratch->env = env;
}

static void add_container_flags(const Scratch *scratch, const Cage *cage, StrList *argv)
{
    if (cage->image)
        strlist_addf(argv, "--image=%s", cage->image);
    if (cage->engine)
        strlist_addf(argv, "--engine=%s", cage->engine);
    strlist_addf(argv, "--read=%s", scratch->probe);
    /* Root's server would be a stranger there, whom the canaries' modes alone keep out. */
    if (geteuid() == 0)
        strlist_add(argv, "--user=0");
}

void scratch_command(const Scratch *scratch, const char *verb, const Cage *cage, const char *name,
                     const char *flags, StrList *argv)
{
    strlist_add(argv, scratch->mcpcage);
    strlist_split(argv, verb, " ");
    /* At the default priority, a busy machine would keep the probe waiting. */
    strlist_split(argv, "--config /dev/null --store store --fallback none --nice 0", " ");
    strlist_addf(argv, "--name=%s", name);
    strlist_addf(argv, "--isolation=%s", ISOLATION_NAMES[cage->type]);
    if (cage->type == ISOLATION_CONTAINER)
        add_container_flags(scratch, cage, argv);
    strlist_split(argv, flags, " ");
    strlist_add(argv, "--");
    strlist_add(argv, scratch->probe);
}

int scratch_start(const Scratch *scratch, const StrList *argv, Trial **ret, Error *err)
{
    return trial_start(argv, &scratch->env, scratch->folder, ret, err);
}

json_t *scratch_event(const Scratch *scratch, const char *name, const char *event)
{
    AUTO_FREE char *path = xasprintf("%s/store/servers/%s", scratch->folder, name);
    AUTO_CLOSE int server = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    LogReader *reader = NULL;
    json_t *last = NULL;
    Error ignored;

    if (server < 0 || log_reader_open(server, &reader, &ignored) < 0)
        return NULL;
    for (json_t *line = NULL; log_reader_next(reader, &line, &ignored) > 0;) {
        bool matches = text_equal(json_string_at(line, "event"), event);

        json_decref(matches ? last : line);
        last = matches ? line : last;
    }
    log_reader_close(reader);
    return last;
}

int scratch_refusal(const Scratch *scratch, const char *name, const Trial *run, Error *err)
{
    AUTO_JSON json_t *refusal = scratch_event(scratch, name, "refused");
    AUTO_FREE char *complaint = trial_complaint(run);
    const char *message = json_string_value(json_object_get(refusal, "message")) ?: complaint;
    const char *preamble = strstr(message, NOTHING_RAN);

    error_fill(err, ECHILD, "%s", preamble ? preamble + strlen(NOTHING_RAN) : message);
    return error_mend(err, "%s", json_string_at(refusal, "mend"));
}

int scratch_try(const Scratch *scratch, const Cage *cage, const char *name, const char *flags,
                const char *file, Error *err)
{
    AUTO_STRLIST StrList argv = {0};
    AUTO_TRIAL Trial *run = NULL;

    scratch_command(scratch, "run", cage, name, flags, &argv);
    strlist_add(&argv, file ? "write" : "nothing");
    strlist_add(&argv, file ?: "-");
    if (scratch_start(scratch, &argv, &run, err) < 0)
        return -1;
    trial_finish(run, TRIAL_PATIENCE_MS);
    if (run->status == 0 && text_starts_with(run->output.text, "ok"))
        return 0;
    if (run->status == 0 && file)
        return error_set(err, EACCES, "a granted folder could not be written in the sandbox");
    return scratch_refusal(scratch, name, run, err);
}

int scratch_explain(const Scratch *scratch, const Cage *cage, const char *flags, json_t **ret,
                    Error *err)
{
    AUTO_STRLIST StrList argv = {0};
    AUTO_TRIAL Trial *run = NULL;

    scratch_command(scratch, "explain --json", cage, "explained", flags, &argv);
    if (scratch_start(scratch, &argv, &run, err) < 0)
        return -1;
    trial_finish(run, TRIAL_PATIENCE_MS);
    if (run->status != 0)
        return scratch_refusal(scratch, "explained", run, err);
    *ret = json_loads(run->output.text, 0, NULL);
    return *ret ? 0 : error_set(err, EPROTO, "the output of explain is not JSON");
}
