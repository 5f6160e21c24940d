#include "net/inside.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/fdpass.h"
#include "base/file.h"
#include "net/gate.h"
#include "net/listener.h"
#include "net/rules.h"
#include "net/socket_maker.h"
#include "net/watch.h"

enum {
    DNS_PORT = 53,
    CHILD_WAIT_MS = 30 * 1000,
};

/* From the child: one for each socket, with that attached, and then a last one. */
typedef struct {
    InsideRole role;
    bool has_failed;
    bool has_ipv6;
    Error error; /* The failure, or else why there is no gate. */
} Report;

static int pass_out(int channel, InsideRole role, int fd, Error *err)
{
    AUTO_CLOSE int passed = fd;
    Report report = {.role = role};

    if (fdpass_send(channel, &report, sizeof report, &passed, 1) < 0)
        return error_errno(err, "cannot pass a socket out of the sandbox");
    return 0;
}

static int open_listener(int channel, InsideRole role, Endpoint endpoint, Error *err)
{
    int fd = listener_socket(&endpoint, role == INSIDE_DNS_DATAGRAM ? SOCK_DGRAM : SOCK_STREAM);

    if (fd >= 0)
        return pass_out(channel, role, fd, err);
    if (lacks_ipv6(&endpoint))
        return 0;
    return error_errno(err, "cannot listen on port %u in the sandbox", endpoint.port);
}

static int open_listeners(int channel, uint16_t port, Address v4, Address v6, Error *err)
{
    if (open_listener(channel, INSIDE_LISTENER, (Endpoint){v4, port}, err) < 0)
        return -1;
    return open_listener(channel, INSIDE_LISTENER, (Endpoint){v6, port}, err);
}

static int open_watches(int channel, int family, Error *err)
{
    static const int protocols[] = {IPPROTO_TCP, IPPROTO_UDP};

    for (size_t i = 0; i < ARRAY_LEN(protocols); i++) {
        int fd = watch_socket(family, protocols[i]);

        if (fd < 0)
            return error_errno(err, "cannot watch for blocked connections");
        if (pass_out(channel, INSIDE_WATCH, fd, err) < 0)
            return -1;
    }
    return 0;
}

static int join_network(int netns_fd, Error *err)
{
    if (setns(netns_fd, CLONE_NEWNET) < 0)
        return error_errno(err, "cannot join the sandbox's network namespace");
    return 0;
}

static int join_namespaces(int netns_fd, Error *err)
{
    AUTO_CLOSE int owner = ioctl(netns_fd, NS_GET_USERNS);

    /* EINVAL: it is the one that we are in. */
    if (owner < 0 || (setns(owner, CLONE_NEWUSER) < 0 && errno != EINVAL))
        return error_errno(err, "cannot join the sandbox's user namespace");
    return join_network(netns_fd, err);
}

static int open_egress(const NetworkPolicy *policy, int netns_fd, int channel, Report *last,
                       Error *err)
{
    const Endpoint dns = {IPV4(127, 0, 0, 53), DNS_PORT};
    Ports outward = rules_outward_ports(policy);
    Ports loopback = rules_loopback_ports(policy);
    AUTO_FREE uint16_t *outward_items = outward.items;
    AUTO_FREE uint16_t *loopback_items = loopback.items;
    bool has_gate = gate_enter_new(netns_fd, &last->has_ipv6, &last->error) == 0;

    if (!has_gate && (join_network(netns_fd, err) < 0 || gate_make_here(&last->has_ipv6, err) < 0))
        return -1;
    for (size_t i = 0; i < outward.count; i++)
        if (open_listeners(channel, outward_items[i], (Address)IPV4(0, 0, 0, 0), in6addr_any, err) <
            0)
            return -1;
    if (open_watches(channel, AF_INET, err) < 0 ||
        (last->has_ipv6 && open_watches(channel, AF_INET6, err) < 0) ||
        join_network(netns_fd, err) < 0)
        return -1;

    /* Without a gate, a listener for every address takes the loopback's connections too. */
    for (size_t i = 0; i < loopback.count; i++)
        if ((has_gate || !ports_have(&outward, loopback_items[i])) &&
            open_listeners(channel, loopback_items[i], LOOPBACK_V4, LOOPBACK_V6, err) < 0)
            return -1;
    if (open_listener(channel, INSIDE_DNS_DATAGRAM, dns, err) < 0)
        return -1;
    return open_listener(channel, INSIDE_DNS_STREAM, dns, err);
}

static int work_inside(const NetworkPolicy *policy, bool bind_low_ports, int netns_fd, int channel,
                       Report *last, Error *err)
{
    if (join_namespaces(netns_fd, err) < 0)
        return -1;
    if (bind_low_ports &&
        file_write_existing(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0", err) <
            0)
        return error_wrap(err, "cannot grant NET_BIND_SERVICE");
    if (policy->mode == NETWORK_PARTIAL && open_egress(policy, netns_fd, channel, last, err) < 0)
        return -1;
    return rules_may_publish(policy) ? socket_maker_confine(channel, err) : 0;
}

static _Noreturn void run_child(const NetworkPolicy *policy, bool bind_low_ports, int netns_fd,
                                int channel)
{
    Report last = {0};
    Error err = {0};

    if (work_inside(policy, bind_low_ports, netns_fd, channel, &last, &err) < 0)
        last = (Report){.has_failed = true, .error = err};
    if (fdpass_send(channel, &last, sizeof last, NULL, 0) == 0 && !last.has_failed &&
        rules_may_publish(policy))
        socket_maker_serve(channel);
    _exit(0);
}

static int receive_reports(Inside *inside, Error *err)
{
    const struct timeval wait = timeval_from_ms(CHILD_WAIT_MS);
    Report report;

    if (setsockopt(inside->channel, SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof wait) < 0)
        return error_errno(err, "cannot set a timeout");
    for (;;) {
        Attachments attached = {0};
        ssize_t got = fdpass_receive(inside->channel, &report, sizeof report, &attached);

        if (got < 0)
            return error_errno(err, "cannot take a socket from the sandbox");
        if (got != sizeof report)
            return error_set(err, EPIPE, "the process that sets up the network ended early");
        if (attached.count == 0)
            break;
        *LIST_APPEND(&inside->sockets) = (InsideSocket){report.role, attached.fds[0]};
    }
    if (report.has_failed) {
        *err = report.error;
        return -1;
    }
    inside->has_ipv6 = report.has_ipv6;
    inside->no_gate = report.error;
    return 0;
}

static void end_child(Inside *inside)
{
    if (inside->child <= 0)
        return;
    close_fd(&inside->channel);
    /* We may have given up the right to signal it; then the closed channel ends it. */
    (void)kill(inside->child, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(inside->child, NULL, 0));
    inside->child = 0;
}

int inside_set_up(const NetworkPolicy *policy, bool bind_low_ports, int netns_fd, Inside *inside,
                  Error *err)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno(err, "cannot make a socket pair");
    inside->channel = pair[0];
    inside->child = fork();
    if (inside->child == 0) {
        close_fd(&inside->channel);
        run_child(policy, bind_low_ports, netns_fd, pair[1]);
    }
    close_fd(&pair[1]);
    if (inside->child < 0) {
        close_fd(&inside->channel);
        return error_errno(err, "cannot start a process to set up the network");
    }
    if (receive_reports(inside, err) < 0)
        return -1;
    if (!rules_may_publish(policy))
        end_child(inside);
    return 0;
}

void inside_clear(Inside *inside)
{
    end_child(inside);
    for (size_t i = 0; i < inside->sockets.count; i++)
        close_fd(&inside->sockets.items[i].fd);
    free(inside->sockets.items);
    *inside = (Inside){0};
}
