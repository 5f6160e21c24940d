/* The gateway's own life: its start, its signals, and its drain. */
#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "gateway/doors.h"
#include "gateway/state.h"
#include "mcp/rpc_error.h"
#include "net/events.h"
#include "plan/system.h"

enum {
    DRAIN_POLL_MS = 20,
    FDS_PER_WORKER = 6,
    OTHER_FDS = HTTP_SPARE_CONNECTIONS + 64,
};

#define SHUTTING_DOWN "the gateway is shutting down"

typedef struct {
    Gateway gateway;
    Doors doors;
    int signal_fd;
    int systemd_fd; /* Or -1. */
    bool has_lost_steward;
    struct event *signals, *drain;
    uint64_t drain_end_ms;
} Process;

/* As sd_notify(3). Where that fails, systemd's own timeout tells of it. */
static int connect_to_systemd(void)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (!path || !text_copy(address.sun_path, sizeof address.sun_path, path))
        return -1;

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));

    if (*path == '@')
        address.sun_path[0] = '\0';
    return fd < 0 || connect(fd, (const struct sockaddr *)&address, size) < 0 ? -1 : take_fd(&fd);
}

static void tell_systemd(const Process *process, const char *state)
{
    if (process->systemd_fd >= 0)
        (void)send(process->systemd_fd, state, strlen(state), MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void reload(Gateway *gateway)
{
    Error err;

    gateway->is_config_stale = services_load(gateway, &err) < 0;
    if (gateway->is_config_stale) {
        error_add_context(&err, "not reloaded, so the old config stays in force");
        console_error(gateway->console, &err);
    } else {
        console_say(gateway->console, "reloaded the config file");
    }
}

static void on_drain_due(evutil_socket_t fd, short what, void *context)
{
    Process *process = context;
    Gateway *gateway = &process->gateway;
    bool is_late = clock_now_ms() >= process->drain_end_ms;

    (void)fd, (void)what;
    if (TAILQ_EMPTY(&gateway->instances) &&
        (is_late || http_server_figures(gateway->http)->busy == 0))
        (void)event_base_loopexit(gateway->loop, NULL);
}

/* The port stays open: a running call may need its client's answer to a question. */
static void drain(Process *process)
{
    Gateway *gateway = &process->gateway;
    bool is_repeated = gateway->is_draining;
    Instance *instance;

    gateway->is_draining = true;
    process->drain_end_ms = clock_now_ms() + (is_repeated ? 0 : gateway->settings->drain_ms);
    TAILQ_FOREACH(instance, &gateway->instances, link)
    {
        if (is_repeated)
            instance_close(instance, RPC_STOPPED, SHUTTING_DOWN);
        else
            instance_retire(instance, SHUTTING_DOWN);
    }
    if (is_repeated)
        return;
    console_say(gateway->console, "shutting down; running requests have %s to finish",
                duration_text(gateway->settings->drain_ms).text);
    tell_systemd(process, "STOPPING=1");
    event_arm_for(process->drain, DRAIN_POLL_MS);
}

/* As PID 1 of a container, we also get the orphans of others. */
static void reap(Process *process)
{
    Gateway *gateway = &process->gateway;
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        Instance *instance = TAILQ_FIRST(&gateway->instances);

        while (instance && worker_pid(instance->worker) != pid)
            instance = TAILQ_NEXT(instance, link);
        if (instance)
            instance_reaped(instance, status);
        else
            scrape_reaped(gateway, pid);
        if (pid == launcher_pid(gateway->launcher) && !process->has_lost_steward) {
            process->has_lost_steward = true;
            drain(process);
        }
    }
    services_prune(gateway);
}

static void on_signal(evutil_socket_t fd, short what, void *context)
{
    Process *process = context;
    struct signalfd_siginfo info;

    (void)what;
    if (read(fd, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo == SIGCHLD)
        reap(process);
    else if (info.ssi_signo != SIGHUP)
        drain(process);
    else if (!process->gateway.is_draining)
        reload(&process->gateway);
}

static int make_loop(Process *process, Error *err)
{
    struct event_config *config = must_have(event_config_new());
    struct event_base *loop = NULL;
    sigset_t caught;

    if (event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV) == 0)
        loop = process->gateway.loop = event_base_new_with_config(config);
    event_config_free(config);
    if (!loop)
        return error_errno(err, "cannot make an event loop");
    if (sigemptyset(&caught) < 0 || sigaddset(&caught, SIGTERM) < 0 ||
        sigaddset(&caught, SIGINT) < 0 || sigaddset(&caught, SIGHUP) < 0 ||
        sigaddset(&caught, SIGCHLD) < 0 || sigprocmask(SIG_BLOCK, &caught, NULL) < 0 ||
        signal(SIGPIPE, SIG_IGN) == SIG_ERR || signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        return error_errno(err, "cannot take over signals");
    process->signal_fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (process->signal_fd < 0)
        return error_errno(err, "cannot take over signals");
    process->signals =
        must_have(event_new(loop, process->signal_fd, EV_READ | EV_PERSIST, on_signal, process));
    process->drain = must_have(event_new(loop, -1, EV_PERSIST, on_drain_due, process));
    event_arm(process->signals);
    return 0;
}

static void raise_fd_limit(const Gateway *gateway)
{
    const GatewaySettings *settings = gateway->settings;
    uint64_t needed =
        settings->max_connections + settings->max_sessions * FDS_PER_WORKER + OTHER_FDS;
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, 2 * needed));
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur < needed)
        console_say(gateway->console,
                    "warning: the caps need %" PRIu64 " open files, which is more than allowed; "
                    "raise 'ulimit -Hn', or lower --max-sessions and --max-connections",
                    needed);
}

static void announce(const Process *process)
{
    const Gateway *gateway = &process->gateway;
    const Service *service;

    if (gateway->settings->no_auth)
        console_say(gateway->console,
                    "warning: with --no-auth, whoever reaches the port can use every server; "
                    "so can a sandbox whose network is 'full'");
    if (!process->doors.is_loopback)
        console_say(gateway->console,
                    "warning: this port speaks plain HTTP; put a proxy with TLS in front of it");
    TAILQ_FOREACH(service, &gateway->services, link)
    console_say(gateway->console, "serving http://%s/mcp/%s", process->doors.where.text,
                service->name);
    tell_systemd(process, "READY=1");
}

static int start(Process *process, Error *err)
{
    Gateway *gateway = &process->gateway;
    const HttpSetup setup = routes_setup(gateway);

    /* Keeps the token and the messages out of core files, and from our user's other processes. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        return error_errno(err, "cannot protect the gateway's memory");
    raise_fd_limit(gateway);
    process->systemd_fd = connect_to_systemd();
    if (launcher_start(gateway->settings, gateway->console, &gateway->launcher, err) < 0 ||
        services_load(gateway, err) < 0)
        return -1;
    gateway->http = http_server_new(gateway->loop, &setup);
    if (doors_open(gateway->settings->listen, gateway->loop, http_server_accept, gateway->http,
                   &process->doors, err) < 0)
        return -1;
    gateway->access.is_loopback = process->doors.is_loopback;
    if (gateway_shed(gateway, err) < 0)
        return -1;
    announce(process);
    return 0;
}

/* Should the loop have failed, the workers notice our end by themselves. */
static void process_clear(Process *process)
{
    Gateway *gateway = &process->gateway;
    Service *service;

    scrape_abandon(gateway);
    doors_close(&process->doors);
    http_server_free(gateway->http);
    TAILQ_FOREACH(service, &gateway->services, link)
    service->is_removed = true;
    services_prune(gateway);
    launcher_free(gateway->launcher);
    console_close(gateway->console);
    event_drop(&process->signals);
    event_drop(&process->drain);
    close_fd(&process->signal_fd);
    close_fd(&process->systemd_fd);
    if (gateway->loop)
        event_base_free(gateway->loop);
}

/* Such as /dev/fd/3 or /dev/stdin. A worker, which hides the file by its name, has other ones. */
static int check_token_file(const char *path, Error *err)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FREE char *folder = realpath(parent, NULL);
    AUTO_FREE char *named = folder ? path_join(folder, path_name(path)) : NULL;

    if (!named || !system_is_kernel_tree(named))
        return 0;
    error_fill(err, EINVAL,
               "--token-file: %s is a descriptor or a device, which could not be hidden from the "
               "sandboxes or read again at a reload",
               path);
    return error_mend(err, "name the file itself, or put the token in " GATEWAY_TOKEN_VARIABLE);
}

int gateway_check_settings(const GatewaySettings *settings, Error *err)
{
    if (settings->no_auth && (settings->token_file || settings->token))
        return error_set(err, EINVAL, "--no-auth and %s rule each other out",
                         settings->token_file ? "--token-file" : GATEWAY_TOKEN_VARIABLE);
    if (settings->token_file && check_token_file(settings->token_file, err) < 0)
        return -1;
    return doors_check_address(settings->listen, err) < 0 ? -1
                                                          : access_check_settings(settings, err);
}

int gateway_serve(const GatewaySettings *settings, Error *err)
{
    __attribute__((cleanup(process_clear))) Process process = {
        .gateway = {.settings = settings, .access.settings = settings},
        .signal_fd = -1,
        .systemd_fd = -1,
    };
    Gateway *gateway = &process.gateway;

    TAILQ_INIT(&gateway->services);
    TAILQ_INIT(&gateway->instances);
    if (make_loop(&process, err) < 0 || console_open(gateway->loop, &gateway->console, err) < 0 ||
        start(&process, err) < 0)
        return -1;
    if (event_base_dispatch(gateway->loop) < 0)
        return error_errno(err, "the event loop failed");
    if (!process.has_lost_steward)
        return 0;
    error_fill(err, ECHILD, "the process that starts the sandboxes has died");
    return error_mend(err, "start the gateway again");
}
