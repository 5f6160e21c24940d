#include "backend/container/engine.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "backend/sandbox.h"
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "plan/remedy.h"

enum {
    MAX_OUTPUT = 16 << 20,
    MAX_QUOTE = 500,
    LOOK_UP_MS = 100,
};

void words_add(StrList *list, const char *const *words)
{
    for (; *words; words++)
        strlist_add(list, *words);
}

static _Noreturn void become_engine(const Engine *engine, const StrList *argv, int output,
                                    int errors)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    /* Without a terminal, it asks no questions. A download must not outlive whoever wanted it. */
    if (nothing >= 0 && setsid() >= 0 && process_reset_signals() == 0 && chdir("/") == 0 &&
        dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(errors, STDERR_FILENO) >= 0 && close_fds_except(-1) == 0 &&
        (!engine->client || prctl(PR_SET_PDEATHSIG, SIGTERM) == 0))
        execv(engine->path, argv->items);
    (void)dprintf(STDERR_FILENO, "cannot run %s: %s\n", engine->path, strerror(errno));
    _exit(EXIT_REFUSED);
}

pid_t engine_spawn(const Engine *engine, const StrList *args, int output, int errors, Error *err)
{
    AUTO_STRLIST StrList argv = {0};

    strlist_add(&argv, engine->name);
    words_add(&argv, (const char *const *)args->items);

    pid_t child = fork();

    if (child == 0)
        become_engine(engine, &argv, output, errors);
    return child < 0 ? error_errno(err, "cannot start %s", engine->name) : child;
}

/* The supervisor holds its signals back until the server runs, and a download can be long. */
static bool is_called_off(const Engine *engine)
{
    sigset_t pending;

    if (!engine->client || sigpending(&pending) < 0)
        return false;
    return getppid() != engine->client || sigismember(&pending, SIGTERM) ||
           sigismember(&pending, SIGINT) || sigismember(&pending, SIGHUP);
}

int engine_await(const Engine *engine, int first, int second, uint64_t timeout_ms, Error *err)
{
    struct pollfd watched[] = {{.fd = first, .events = POLLIN}, {.fd = second, .events = POLLIN}};

    for (uint64_t start = clock_now_ms(); clock_now_ms() - start < timeout_ms;) {
        if (poll(watched, ARRAY_LEN(watched), LOOK_UP_MS) < 0 && errno != EINTR)
            return error_errno(err, "cannot wait for %s", engine->name);
        if (watched[0].revents || watched[1].revents)
            return !watched[0].revents;
        if (is_called_off(engine))
            return error_set(err, ECANCELED, "the start was called off while %s was at work",
                             engine->name);
    }
    error_fill(err, ETIMEDOUT, "%s did not answer within %s", engine->name,
               duration_text(timeout_ms).text);
    return error_mend(err, "see whether '%s info' answers, and restart it if not", engine->name);
}

/* What comes last says most. */
int engine_quote(int errors, Error *err)
{
    off_t end = lseek(errors, 0, SEEK_END);

    (void)lseek(errors, end > MAX_QUOTE ? end - MAX_QUOTE : 0, SEEK_SET);
    return sandbox_quote(errors, err);
}

int engine_call(const Engine *engine, const StrList *args, uint64_t timeout_ms, char **ret_output,
                Error *err)
{
    AUTO_CLOSE int output = -1;
    AUTO_CLOSE int errors = -1;
    int status = 0;

    if (memory_file("", 0, &output, err) < 0 || memory_file("", 0, &errors, err) < 0)
        return -1;

    pid_t child = engine_spawn(engine, args, output, errors, err);
    AUTO_CLOSE int ended = child < 0 ? -1 : process_open(child);

    if (child < 0)
        return -1;
    if ((ended < 0 ? error_errno(err, "cannot wait for %s", engine->name)
                   : engine_await(engine, ended, -1, timeout_ms, err)) < 0) {
        process_reap(child, 0);
        return -1;
    }
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || lseek(output, 0, SEEK_SET) < 0)
        return error_errno(err, "cannot hear from %s", engine->name);
    if (status != 0)
        return engine_quote(errors, err);
    return ret_output ? fd_read_all(output, MAX_OUTPUT, ret_output, NULL, err) : 0;
}

int engine_ask(const Engine *engine, const char *const *words, char **ret_output, Error *err)
{
    AUTO_STRLIST StrList args = {0};

    words_add(&args, words);
    return engine_call(engine, &args, ENGINE_ANSWER_MS, ret_output, err);
}

static bool lists(const json_t *object, const char *key, const char *word)
{
    const json_t *list = json_object_get(object, key);

    for (size_t i = 0; i < json_array_size(list); i++)
        if (text_equal(json_string_value(json_array_get(list, i)) ?: "", word))
            return true;
    return false;
}

static void read_podman(const json_t *host, Engine *engine)
{
    engine->is_podman = true;
    engine->is_rootless =
        json_is_true(json_object_get(json_object_get(host, "security"), "rootless"));
    engine->cpu_count = (uint64_t)json_integer_value(json_object_get(host, "cpus"));
    /* Only systemd gives an ordinary user's containers a cgroup. */
    if (engine->is_rootless && (!text_equal(json_string_at(host, "cgroupVersion"), "v2") ||
                                !text_equal(json_string_at(host, "cgroupManager"), "systemd")))
        return;
    engine->limits_memory = engine->limits_swap = lists(host, "cgroupControllers", "memory");
    engine->limits_cpus = lists(host, "cgroupControllers", "cpu");
    engine->limits_pids = lists(host, "cgroupControllers", "pids");
}

static void read_docker(const json_t *info, Engine *engine)
{
    engine->is_rootless = lists(info, "SecurityOptions", "name=rootless");
    engine->cpu_count = (uint64_t)json_integer_value(json_object_get(info, "NCPU"));
    engine->limits_memory = json_is_true(json_object_get(info, "MemoryLimit"));
    engine->limits_swap = json_is_true(json_object_get(info, "SwapLimit"));
    engine->limits_cpus = json_is_true(json_object_get(info, "CpuCfsQuota"));
    engine->limits_pids = json_is_true(json_object_get(info, "PidsLimit"));
}

static int refuse_remote(const Engine *engine, const char *sign, Error *err)
{
    error_fill(err, EREMOTE, "%s's containers run on another machine, or in a virtual one (%s)",
               engine->name, sign);
    return error_mend(err, "use Docker Engine or Podman on this host: grants and the check from "
                           "inside need its kernel");
}

/* Before anything is sent there. */
static int check_address(const Engine *engine, Error *err)
{
    const char *variable = text_equal(engine->name, "docker") ? "DOCKER_HOST" : "CONTAINER_HOST";
    const char *address = getenv(variable);
    AUTO_FREE char *sign = xasprintf("%s is not a unix socket", variable);

    if (address && *address && !text_starts_with(address, "unix://"))
        return refuse_remote(engine, sign, err);
    return 0;
}

static int explain_silence(const Engine *engine, Error *err)
{
    if (err->code != ECHILD)
        return -1;
    if (text_equal(engine->name, "podman")) {
        error_add_context(err, "podman does not work");
        return error_mend(err, "'mcpcage doctor' looks for what it lacks; or use --engine docker");
    }
    (void)remedy_docker_daemon(err, NULL);
    return error_wrap(err, "Docker's daemon does not answer");
}

int engine_greet(const Plan *plan, Engine *ret, Error *err)
{
    Engine engine = {.name = plan->engine, .path = plan->tool, .client = getppid()};
    AUTO_FREE char *output = NULL;
    struct utsname system;

    if (uname(&system) < 0)
        return error_errno(err, "cannot learn the kernel's version");
    if (check_address(&engine, err) < 0)
        return -1;
    if (engine_ask(&engine, WORDS("info", "--format", "{{json .}}"), &output, err) < 0)
        return explain_silence(&engine, err);

    AUTO_JSON json_t *info = json_loads(output, 0, NULL);
    const json_t *podman = json_object_get(info, "host");
    const char *failure =
        json_string_value(json_array_get(json_object_get(info, "ServerErrors"), 0));
    const char *kernel =
        podman ? json_string_at(podman, "kernel") : json_string_at(info, "KernelVersion");

    if (failure || !*kernel) {
        error_fill(err, ECHILD, "%s", failure ?: "its info names no kernel");
        return explain_silence(&engine, err);
    }
    if (!text_equal(kernel, system.release))
        return refuse_remote(&engine, "its kernel is another", err);
    if (json_is_true(json_object_get(podman, "serviceIsRemote")))
        return refuse_remote(&engine, "it is in remote mode", err);
    if (podman)
        read_podman(podman, &engine);
    else
        read_docker(info, &engine);
    *ret = engine;
    return 0;
}
