/* The container back end. The engine only builds the box: its first process is mcpcage-init, which
 * connects to a socket of ours and from there on is told what it is told under any back end. So the
 * server's variables, arguments and stdio never pass through the engine, and the container ends
 * when that socket closes.
 *
 *   mcpcage
 *   └─ warden        makes the network, and removes what is left, also after a SIGKILL of mcpcage
 *      └─ docker run     only waits; init and the server are the engine's children
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "backend/backend.h"
#include "backend/container/arguments.h"
#include "backend/container/audit.h"
#include "backend/container/volumes.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "plan/container.h"

enum {
    /* Rootless Podman may first copy the whole image, to give its files new owners. */
    COME_UP_MS = 30 * 60 * 1000,
    REMOVAL_MS = 10 * 1000,
};

typedef struct {
    Engine engine;
    Image image;
    Berth berth;
    Fit fit;
    StrList args;
    int listener;
    int diagnostics; /* A file with what the engine said. */
    bool has_warden;
    Sandbox sandbox;
} Start;

void sandbox_await_removal(Sandbox *sandbox)
{
    AUTO_CLOSE int ended = sandbox->warden ? process_open(sandbox->warden) : -1;
    Error ignored;

    if (ended >= 0 && engine_await(&(Engine){.name = "the engine", .client = getppid()}, ended, -1,
                                   REMOVAL_MS, &ignored) == 0)
        (void)waitpid(sandbox->warden, NULL, 0);
    sandbox->warden = 0;
}

static void start_clear(Start *start)
{
    close_fd(&start->listener);
    sandbox_end(&start->sandbox);
    sandbox_await_removal(&start->sandbox);
    if (start->berth.fd >= 0 && !start->has_warden)
        berth_remove(&start->berth, &start->engine, false);
    close_fd(&start->diagnostics);
    strlist_clear(&start->args);
    fit_clear(&start->fit);
    berth_close(&start->berth);
    image_clear(&start->image);
}

/* The broker must join the container's network namespace, which only its owner may. */
static int check_reach(const Engine *engine, const NetworkPolicy *network, Error *err)
{
    bool is_partial = network->mode == NETWORK_PARTIAL;

    if (engine->is_rootless || geteuid() == 0 || network->mode == NETWORK_FULL ||
        (!is_partial && !network->publish.count && !network->has_callback))
        return 0;
    error_fill(err, ENOTSUP,
               "%s's daemon runs as root, so its containers' network is closed to "
               "mcpcage, and %s cannot be enforced",
               engine->name, is_partial ? "the network mode partial" : "a published port");
    return error_mend(err, "use --engine podman or rootless Docker, or %s",
                      is_partial ? "choose --net none or --net full" : "choose --net full");
}

static int prepare(const Plan *plan, const Notifier *notifier, Start *start, Error *err)
{
    const Engine *engine = &start->engine;
    Plan *fitted = &start->fit.plan;
    AUTO_STRLIST StrList own_volumes = {0};
    AUTO_FREE char *socket_path = NULL;
    uid_t uid = 0;
    gid_t gid = 0;

    notify_step(notifier, "asking %s about itself and the image", plan->tool);
    if (engine_greet(plan, &start->engine, err) < 0 ||
        check_reach(engine, &plan->policy->network, err) < 0 ||
        arguments_choose_user(engine, plan, &uid, &gid, err) < 0 ||
        image_fetch(engine, &plan->policy->isolation, notifier, &start->image, err) < 0)
        return -1;
    if (berth_make(plan, engine, &start->berth, err) < 0 ||
        berth_listen(&start->berth, plan, &start->listener, &socket_path, err) < 0 ||
        fit_make(plan, &start->image, &start->berth, socket_path, &start->fit, err) < 0)
        return -1;
    fitted->inside_uid = uid;
    fitted->inside_gid = gid;
    if (volumes_prepare(engine, &start->fit, &start->image, &own_volumes, err) < 0 ||
        arguments_for_run(engine, &start->fit, &start->image, &start->berth, &own_volumes,
                          &start->args, err) < 0)
        return -1;
    return memory_file("", 0, &start->diagnostics, err);
}

/* Returns whether the engine has seen the container to its end, and so removed it. */
static bool run_container(const Start *start, Error *err)
{
    int status = 0;

    if (arguments_need_network(&start->engine, &start->fit.plan) &&
        berth_make_network(&start->berth, &start->engine, err) < 0) {
        error_add_context(err, "cannot make a network");
        return true;
    }

    pid_t child = engine_spawn(&start->engine, &start->args, STDERR_FILENO, STDERR_FILENO, err);

    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

/* It keeps the supervisor's signals blocked, and none of its descriptors but the berth's lock: the
 * client waits for the last holder of its pipes. */
static _Noreturn void be_warden(Start *start)
{
    Error failure = {0};

    start->engine.client = 0;
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (dup2(start->diagnostics, fd) < 0)
            _exit(EXIT_REFUSED);
    if (setsid() < 0 || close_fds_except(start->berth.fd) < 0)
        _exit(EXIT_REFUSED);

    bool is_gone = run_container(start, &failure);

    (void)dprintf(STDERR_FILENO, "%s", failure.message);
    berth_remove(&start->berth, &start->engine, !is_gone);
    _exit(0);
}

static int explain_failure(Start *start, Error *err)
{
    static const struct {
        const char *symptom, *mend;
    } known[] = {
        {"address pool", "the engine has no range left for one more network: add some with "
                         "default-address-pools in daemon.json, or use --net none"},
        {"address already in use", "end the program that has the port, or publish another"},
        {"port is already allocated", "end the container that has the port, or publish another"},
        {"unknown flag", "mcpcage needs Docker 20.10 or Podman 4.3, or a later one"},
        {"source path does not exist", "the daemon must see this host's files, and the store too"},
    };

    sandbox_await_removal(&start->sandbox); /* So that the engine has had its say. */
    (void)engine_quote(start->diagnostics, err);
    error_add_mend(err, "--verbose shows the engine's command line");
    for (size_t i = 0; i < ARRAY_LEN(known); i++)
        if (strcasestr(err->message, known[i].symptom))
            error_add_mend(err, "%s", known[i].mend);
    return error_wrap(err, "%s could not start the container", start->engine.name);
}

static int accept_init(Start *start, Error *err)
{
    AUTO_CLOSE int warden = process_open(start->sandbox.warden);
    uid_t expected = start->fit.plan.host_uid;
    struct ucred peer = {0};
    socklen_t size = sizeof peer;

    if (warden < 0)
        return error_errno(err, "cannot watch the engine's process");

    int ready = engine_await(&start->engine, start->listener, warden, COME_UP_MS, err);

    if (ready != 0)
        return ready < 0 ? -1 : explain_failure(start, err);
    start->sandbox.control = accept4(start->listener, NULL, NULL, SOCK_CLOEXEC);
    close_fd(&start->listener); /* The server sees the socket's file, and nobody is behind it. */
    if (start->sandbox.control < 0 ||
        setsockopt(start->sandbox.control, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0 ||
        getsockopt(start->sandbox.control, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return error_errno(err, "cannot hear from the container");
    if (peer.uid != expected)
        return error_set(err, EPERM, "the container runs as the host's user %u, not as %u",
                         peer.uid, expected);
    start->sandbox.init = peer.pid;
    start->sandbox.init_fd = process_open(peer.pid);
    if (start->sandbox.init_fd < 0)
        return error_errno(err, "cannot see the container's processes from here");
    return 0;
}

static int start_container(const Plan *plan, const Launch *launch, Sandbox *ret, Error *err)
{
    __attribute__((cleanup(start_clear)))
    Start start = {.berth = BERTH_NONE, .listener = -1, .diagnostics = -1, .sandbox = SANDBOX_NONE};
    Sandbox *sandbox = &start.sandbox;

    if (prepare(plan, &launch->notifier, &start, err) < 0)
        return -1;

    AUTO_FREE char *line = strlist_join(&start.args, " ");

    notify_step(&launch->notifier, "starting %s %s", plan->engine, line);

    pid_t warden = fork();

    if (warden < 0)
        return error_errno(err, "cannot start the engine's process");
    if (warden == 0)
        be_warden(&start);
    start.has_warden = true;
    sandbox->warden = warden;
    sandbox->init_fd = -1;
    if (accept_init(&start, err) < 0 ||
        audit_container(&start.engine, &start.fit, sandbox->init, &launch->notifier, err) < 0)
        return -1;
    if (sandbox_instruct(&start.fit.plan, launch, -1, sandbox, err) < 0)
        return err->code == ECHILD ? explain_failure(&start, err) : -1;
    *ret = *sandbox;
    *sandbox = SANDBOX_NONE;
    return 0;
}

const Backend CONTAINER_BACKEND = {.start = start_container};
