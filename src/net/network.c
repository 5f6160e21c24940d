/* Theory of operation, in partial mode:
 *
 *   server --DNS--> dns_server -> dns_answer: a stand-in address for an allowed name
 *   server --TCP--> gate -> entrance: which name is that, and do the rules allow it?
 *                        -> outbound: look it up, judge its addresses, dial it or the proxy
 *                        -> connection: screen what goes out, splice the rest
 *
 * No packet leaves the sandbox. The only way out is a socket that this process opens. */
#include "net/network.h"

#include <sys/resource.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "net/connection.h"
#include "net/dns_server.h"
#include "net/entrance.h"
#include "net/events.h"
#include "net/inside.h"
#include "net/listener.h"
#include "net/netlink.h"

enum {
    CONNECTIONS_MAX = 4096,
    FDS_PER_CONNECTION = 3, /* Two, and room for addresses that are tried side by side. */
    FDS_KEPT = 256,
    LAST_REPORTS_MAX = 256,
    FIRST_CALLBACK_PORT = 1024,
};

typedef struct {
    Listener *listener;
} Door;

typedef struct {
    struct event *readable;
    int fd;
} Watch;

struct Network {
    Broker broker;
    Inside inside;
    Entrance entrance;
    DnsServer *dns;
    struct {
        Door *items;
        size_t count;
    } doors;
    struct {
        Watch *items;
        size_t count;
    } watches;
    uint16_t callback_port; /* 0 for none. Its doors are the last ones. */
    size_t lasting_doors;
};

bool network_is_needed(const NetworkPolicy *policy, bool bind_low_ports)
{
    return policy->mode == NETWORK_PARTIAL ||
           (policy->mode == NETWORK_NONE && (bind_low_ports || rules_may_publish(policy)));
}

/* The sandbox has been forked already, so its own limit stays as it was. */
static int make_room_for_connections(size_t *ret_max, Error *err)
{
    struct rlimit limit;
    rlim_t fitting;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return error_errno(err, "cannot read the limit on open files");
    /* Where this is refused, the cap follows the limit that there is. */
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    fitting = (limit.rlim_cur > 2 * FDS_KEPT ? limit.rlim_cur - FDS_KEPT : limit.rlim_cur / 2) /
              FDS_PER_CONNECTION;
    *ret_max = fitting < CONNECTIONS_MAX ? fitting : CONNECTIONS_MAX;
    return 0;
}

static int check_policy(const NetworkPolicy *policy, Error *err)
{
    Ports loopback = rules_loopback_ports(policy);
    AUTO_FREE uint16_t *ports = loopback.items;

    for (size_t i = 0; policy->mode == NETWORK_PARTIAL && i < loopback.count; i++) {
        if (!ports_have(&policy->publish, ports[i]))
            continue;
        error_fill(err, EINVAL, "port %u is both published and allowed on localhost", ports[i]);
        return error_mend(err,
                          "keep --publish %u if the server listens there, or --allow-host "
                          "localhost:%u if a program of the host does",
                          ports[i], ports[i]);
    }
    return 0;
}

/* Inside, those addresses are the sandbox's own, so such a rule does not do what it seems to. */
static void warn_of_loopback_rules(const Broker *broker)
{
    for (size_t i = 0; i < broker->policy->allowed_hosts.count; i++) {
        const HostRule *rule = &broker->policy->allowed_hosts.items[i];

        if (rule->kind == HOST_RULE_RANGE && address_is_loopback(&rule->address))
            notify_text(broker->notifier, NOTICE_WARNING, "warning",
                        "the rule %s does not open the host's loopback; localhost:PORT does",
                        rule->text);
    }
}

static void on_outgoing(void *context, int client)
{
    entrance_admit(context, client);
}

static void on_packet(int fd, short what, void *context)
{
    (void)what;
    entrance_report(context, fd);
}

static void on_incoming(void *context, int client)
{
    Network *network = context;
    SocketAddress own = {0};
    socklen_t size = sizeof own;
    Attempt attempt = {.kind = ATTEMPT_CONNECTION, .host.text = "localhost"};

    if (getsockname(client, &own.any, &size) < 0) {
        socket_reset(&client);
        return;
    }
    attempt.port = endpoint_from_socket(&own.any).port;
    connection_to_sandbox(&network->broker, client, &attempt, network->inside.channel);
}

static void add_listener(Network *network, int fd, AcceptFunction *on_accept, void *context)
{
    LIST_APPEND(&network->doors)->listener =
        listener_new(network->broker.loop, fd, on_accept, context);
}

static void add_watch(Network *network, int fd)
{
    struct event *readable = must_have(
        event_new(network->broker.loop, fd, EV_READ | EV_PERSIST, on_packet, &network->entrance));

    event_arm(readable);
    *LIST_APPEND(&network->watches) = (Watch){readable, fd};
}

static int start_egress(Network *network, Error *err)
{
    Broker *broker = &network->broker;

    if (proxies_from_environment(&broker->proxies, err) < 0 ||
        resolver_new(broker->loop, broker->notifier, &broker->resolver, err) < 0)
        return -1;
    broker->host_routes = netlink_open();
    if (broker->host_routes < 0)
        return error_errno(err, "cannot ask the kernel for this host's addresses");
    broker->has_ipv6 = network->inside.has_ipv6;
    entrance_init(&network->entrance, broker);
    network->dns = dns_server_new(broker);
    for (size_t i = 0; i < network->inside.sockets.count; i++) {
        InsideRole role = network->inside.sockets.items[i].role;
        int fd = take_fd(&network->inside.sockets.items[i].fd);

        if (role == INSIDE_LISTENER)
            add_listener(network, fd, on_outgoing, &network->entrance);
        else if (role == INSIDE_WATCH)
            add_watch(network, fd);
        else if (role == INSIDE_DNS_DATAGRAM)
            dns_server_serve_datagrams(network->dns, fd);
        else
            dns_server_serve_streams(network->dns, fd);
    }
    if (network->inside.no_gate.code)
        notify_text(broker->notifier, NOTICE_WARNING, "warning",
                    "%s; the rules hold, but the server cannot listen on a port that they allow",
                    network->inside.no_gate.message);
    warn_of_loopback_rules(broker);
    return 0;
}

static int publish(Network *network, const Endpoint *endpoint, Error *err)
{
    int fd = listener_socket(endpoint, SOCK_STREAM);

    if (fd >= 0) {
        add_listener(network, fd, on_incoming, network);
        return 0;
    }
    if (lacks_ipv6(endpoint))
        return 0;
    error_fill_errno(err, "cannot publish port %u on %s", endpoint->port,
                     address_text(&endpoint->address).text);
    return error_mend(err, err->code == EACCES
                               ? "publish a port from 1024 up"
                               : "end the program that listens there, or publish another port");
}

static int start(Network *network, bool bind_low_ports, int netns_fd, Error *err)
{
    const NetworkPolicy *policy = network->broker.policy;

    if (check_policy(policy, err) < 0 ||
        make_room_for_connections(&network->broker.connections_max, err) < 0 ||
        inside_set_up(policy, bind_low_ports, netns_fd, &network->inside, err) < 0 ||
        (policy->mode == NETWORK_PARTIAL && start_egress(network, err) < 0))
        return -1;
    for (size_t i = 0; i < policy->publish.count; i++) {
        uint16_t port = policy->publish.items[i];

        if (ports_have(&(Ports){policy->publish.items, i}, port))
            continue;
        if (publish(network, &(Endpoint){LOOPBACK_V4, port}, err) < 0 ||
            publish(network, &(Endpoint){LOOPBACK_V6, port}, err) < 0)
            return -1;
    }
    network->lasting_doors = network->doors.count;
    return 0;
}

void network_withdraw_callback(Network *network)
{
    while (network->doors.count > network->lasting_doors)
        listener_free(network->doors.items[--network->doors.count].listener);
    network->callback_port = 0;
}

int network_publish_callback(Network *network, uint16_t port, Error *err)
{
    const NetworkPolicy *policy = network->broker.policy;
    Ports loopback = rules_loopback_ports(policy);
    AUTO_FREE uint16_t *ports = loopback.items;

    if (ports_have(&policy->publish, port))
        return 0;
    if (port == network->callback_port)
        return 1;
    /* The first belong to the system. The second would lead out and back in without end. */
    if (port < FIRST_CALLBACK_PORT || ports_have(&loopback, port)) {
        error_fill(err, EACCES, "cannot publish port %u for a login: it is %s", port,
                   port < FIRST_CALLBACK_PORT ? "below 1024" : "allowed on localhost");
        return error_mend(err, "have the server use another callback port");
    }
    network_withdraw_callback(network);
    if (publish(network, &(Endpoint){LOOPBACK_V4, port}, err) < 0 ||
        publish(network, &(Endpoint){LOOPBACK_V6, port}, err) < 0) {
        network_withdraw_callback(network);
        return error_mend(err, "end the program that listens there, or have the server use "
                               "another callback port");
    }
    network->callback_port = port;
    return 1;
}

int network_start(const NetworkPolicy *policy, bool bind_low_ports, int netns_fd,
                  struct event_base *loop, const Notifier *notifier, Network **ret, Error *err)
{
    Network *network = xcalloc(1, sizeof *network);

    network->broker = (Broker){
        .policy = policy,
        .loop = loop,
        .notifier = notifier,
        .denials.notifier = notifier,
        .host_routes = -1,
    };
    if (start(network, bind_low_ports, netns_fd, err) < 0) {
        network_free(network);
        return -1;
    }
    *ret = network;
    return 0;
}

NetworkHelpers network_helpers(const Network *network)
{
    if (!network)
        return (NetworkHelpers){0};
    return (NetworkHelpers){resolver_helper(network->broker.resolver), network->inside.child};
}

bool network_is_sending(const Network *network)
{
    return network && connections_are_sending(&network->broker);
}

/* The server may have exited because of a refusal that the loop has not yet come to. */
static void end_watch(Network *network, Watch *watch)
{
    for (int i = 0; i < LAST_REPORTS_MAX; i++)
        if (!entrance_report(&network->entrance, watch->fd))
            break;
    event_free(watch->readable);
    close_fd(&watch->fd);
}

void network_free(Network *network)
{
    if (!network)
        return;
    connections_end_all(&network->broker);
    refusals_clear(&network->broker.refusals);
    dns_server_free(network->dns);
    for (size_t i = 0; i < network->doors.count; i++)
        listener_free(network->doors.items[i].listener);
    free(network->doors.items);
    for (size_t i = 0; i < network->watches.count; i++)
        end_watch(network, &network->watches.items[i]);
    free(network->watches.items);
    entrance_clear(&network->entrance);
    inside_clear(&network->inside);
    resolver_free(network->broker.resolver);
    standins_clear(&network->broker.standins);
    proxies_clear(&network->broker.proxies);
    pipes_clear(&network->broker.pipes);
    close_fd(&network->broker.host_routes);
    free(network);
}

json_t *network_usage(const Network *network)
{
    const Broker *broker = &network->broker;
    json_t *usage = json_new_object();

    json_put(usage, "connections", json_integer(broker->usage.connections));
    json_put(usage, "openConnections", json_integer(broker->usage.open_connections));
    json_put(usage, "lookups", json_integer(broker->usage.lookups));
    json_put(usage, "denials", json_integer(broker->denials.count));
    json_put(usage, "bytesSent", json_integer(broker->usage.bytes_sent));
    json_put(usage, "bytesReceived", json_integer(broker->usage.bytes_received));
    return usage;
}

static json_t *describe_proxy(const Proxy *proxy)
{
    AUTO_FREE char *url = xasprintf("http://%s", host_text(&proxy->host, proxy->port).text);

    return json_text(proxy->port ? url : NULL);
}

int network_describe(const NetworkPolicy *policy, json_t **ret, Error *err)
{
    __attribute__((cleanup(proxies_clear))) Proxies proxies = {0};
    AUTO_FREE char *exempt = NULL;

    if (check_policy(policy, err) < 0 ||
        (policy->mode == NETWORK_PARTIAL && proxies_from_environment(&proxies, err) < 0))
        return -1;
    if (proxies.exempt.count > 0)
        exempt = strlist_join(&proxies.exempt, ",");
    *ret = json_new_object();
    json_put(*ret, "httpProxy", describe_proxy(&proxies.http));
    json_put(*ret, "httpsProxy", describe_proxy(&proxies.https));
    json_put(*ret, "noProxy", json_text(exempt));
    return 0;
}
