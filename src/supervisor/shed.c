/* The supervisor parses bytes from the server, so it keeps the descriptors that it has and little
 * else. It opens no file, starts nothing, and makes no socket but a broker's for TCP. The list of
 * calls sees to that on every kernel, and Landlock is a second wall. */
#include <fcntl.h>
#include <linux/capability.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/confine.h"
#include "supervisor/relay_calls.h"
#include "supervisor/run.h"

/* TCGETS2, with which isatty asks since glibc 2.42. Its header cannot stand beside glibc's. */
#define GET_TERMINAL_SETTINGS _IOC(_IOC_READ, 'T', 0x2A, 44)

/* For looking at a file, and for ending a child, where the server is another user. */
#define KEPT_CAPABILITIES (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_KILL))

/* A terminal can be asked about itself, and not be typed into or changed. */
void allow_relaying(AllowList *calls)
{
    ALLOW(calls, CALL(epoll_ctl), CALL(epoll_pwait), CALL(timerfd_settime));
#ifdef SYS_epoll_pwait2
    ALLOW(calls, CALL(epoll_pwait2));
#endif
#ifdef __x86_64__
    ALLOW(calls, CALL(epoll_wait), CALL(getpgrp));
#endif
    ALLOW(calls, CALL(splice), CALL(tee), CALL(pipe2), CALL(getpgid), CALL(getsid),
          CALL_IF(fcntl, ARG_IS(1, F_GETPIPE_SZ)), CALL_IF(fcntl, ARG_IS(1, F_SETPIPE_SZ)),
          CALL_IF(ioctl, ARG_IS(1, FIONREAD)), CALL_IF(ioctl, ARG_IS(1, TIOCGPGRP)),
          CALL_IF(ioctl, ARG_IS(1, TIOCGSID)), CALL_IF(ioctl, ARG_IS(1, TCGETS)),
          CALL_IF(ioctl, ARG_IS(1, GET_TERMINAL_SETTINGS)));
}

static void allow_connections(AllowList *calls)
{
    ALLOW(calls, CALL(connect), CALL(getsockname), CALL(getsockopt),
          CALL_IF(setsockopt, ARG_IS(1, SOL_SOCKET), ARG_IS(2, SO_KEEPALIVE)),
          CALL_IF(setsockopt, ARG_IS(1, SOL_SOCKET), ARG_IS(2, SO_LINGER)),
          CALL_IF(setsockopt, ARG_IS(1, IPPROTO_TCP), ARG_IS(2, TCP_NODELAY)),
          CALL_IF(setsockopt, ARG_IS(1, IPPROTO_TCP), ARG_IS(2, TCP_KEEPIDLE)));
}

static void allow_callback(AllowList *calls)
{
    ALLOW(calls, CALL(bind), CALL_IF(setsockopt, ARG_IS(1, SOL_SOCKET), ARG_IS(2, SO_REUSEADDR)),
          CALL_IF(setsockopt, ARG_IS(1, IPPROTO_IPV6), ARG_IS(2, IPV6_V6ONLY)));
}

/* Returns whether the supervisor uses TCP. */
static bool allow_network(AllowList *calls, const Run *run)
{
    const NetworkPolicy *policy = &run->policy->network;
    const NetworkHelpers helpers = network_helpers(run->network);

    if (!helpers.finder && !helpers.socket_maker)
        return false;
    allow_connections(calls);
    if (policy->mode == NETWORK_PARTIAL || policy->has_callback)
        ALLOW(calls, CALL_SOCKET(AF_INET, SOCK_STREAM, 0), CALL_SOCKET(AF_INET6, SOCK_STREAM, 0));
    if (policy->has_callback)
        allow_callback(calls);
    return true;
}

static void allow_ending(AllowList *calls, pid_t child)
{
    if (child > 0)
        ALLOW(calls, CALL_IF(kill, ARG_IS(0, child), ARG_IS(1, SIGKILL)),
              CALL_IF(kill, ARG_IS(0, -child), ARG_IS(1, SIGKILL)));
}

static void allow_ending_children(AllowList *calls, const Run *run)
{
    const NetworkHelpers network = network_helpers(run->network);
    const pid_t children[] = {run->sandbox.monitor,      run->keeper.pid, run->mounter.pid,
                              steward_pid(run->steward), network.finder,  login_helper(run->login),
                              network.socket_maker};

    for (size_t i = 0; i < ARRAY_LEN(children); i++)
        allow_ending(calls, children[i]);
    for (size_t i = 0; run->observer && i < ARRAY_LEN(run->observer->helpers); i++)
        allow_ending(calls, *run->observer->helpers[i]);
}

int shed_privileges(const Run *run, Error *err)
{
    AllowList calls = {0};

    /* Jansson would do this at its first object, and without /dev/urandom take the time of day. */
    json_object_seed(0);
    allow_basics(&calls);
    allow_relaying(&calls);
    ALLOW(&calls, CALL(pidfd_open), CALL(wait4), CALL(waitid), CALL(getppid), CALL(rt_sigpending),
          CALL(listen), CALL(accept4), CALL(shutdown));
    allow_ending_children(&calls, run);
    ALLOW(&calls, CALL(pwrite64)); /* A long message may have to wait in a file. */
    if (run->tool_rules)
        ALLOW(&calls, CALL(memfd_create)); /* Pins go to the steward as one. */

    const Reach reach = {.uses_tcp = allow_network(&calls, run)};

    if (confine_to_files(&reach, err) == 0 && confine_to_calls(&calls, KEPT_CAPABILITIES, err) == 0)
        return 0;
    free(calls.items);
    return error_wrap(err, "the supervisor cannot confine itself");
}
