#include "net/entrance.h"

#include "base/cleanup.h"
#include "net/connection.h"
#include "net/watch.h"

void entrance_init(Entrance *entrance, Broker *broker)
{
    *entrance = (Entrance){
        .broker = broker,
        .outward = rules_outward_ports(broker->policy),
        .loopback = rules_loopback_ports(broker->policy),
    };
}

void entrance_clear(Entrance *entrance)
{
    free(entrance->outward.items);
    free(entrance->loopback.items);
}

static Attempt attempt_at(Broker *broker, AttemptKind kind, const Endpoint *dialled)
{
    Attempt attempt = {.kind = kind, .port = dialled->port};

    if (!standins_find(&broker->standins, &dialled->address, &attempt.host))
        attempt.host = host_from_address(&dialled->address);
    return attempt;
}

static bool passes_rules(Broker *broker, const Attempt *attempt)
{
    Verdict verdict = rules_judge_connection(broker->policy, &attempt->host, attempt->port);

    if (attempt->host.is_address && address_is_standin(&attempt->host.address)) {
        deny_stale_standin(&broker->denials, attempt);
        return false;
    }
    deny_by_verdict(&broker->denials, attempt, verdict, NULL);
    return verdict.kind == VERDICT_ALLOWED;
}

/* The family that was dialled comes first, but a service on the other alone is found too. */
static void admit_to_host(Entrance *entrance, int client, const Endpoint *dialled)
{
    Broker *broker = entrance->broker;
    const Attempt attempt = {ATTEMPT_CONNECTION, {.text = "localhost"}, dialled->port};
    bool is_ipv4 = address_is_ipv4(&dialled->address);
    const Address both[] = {is_ipv4 ? LOOPBACK_V4 : LOOPBACK_V6,
                            is_ipv4 ? LOOPBACK_V6 : LOOPBACK_V4};
    const HostRule *denial = NULL;
    Addresses allowed = {0};

    if (!ports_have(&entrance->loopback, dialled->port) || !passes_rules(broker, &attempt)) {
        broker_refuse(entrance->broker, client);
        return;
    }
    for (size_t i = 0; i < ARRAY_LEN(both) && !denial; i++) {
        Host host = host_from_address(&both[i]);

        denial = rules_find_denial(broker->policy, &host, dialled->port);
        if (!denial)
            addresses_add(&allowed, &both[i]);
    }
    if (allowed.count > 0) {
        connection_to_host(broker, client, &attempt, &allowed);
        return;
    }
    deny_by_verdict(&broker->denials, &attempt, (Verdict){VERDICT_DENIED, denial}, &both[0]);
    broker_refuse(entrance->broker, client);
}

/* Every address is local where it was accepted, so its own name is what the server dialled. */
void entrance_admit(Entrance *entrance, int client)
{
    SocketAddress own = {0};
    socklen_t size = sizeof own;
    Endpoint dialled;
    Attempt attempt;

    if (getsockname(client, &own.any, &size) < 0) {
        broker_refuse(entrance->broker, client);
        return;
    }
    dialled = endpoint_from_socket(&own.any);
    if (address_is_loopback(&dialled.address)) {
        admit_to_host(entrance, client, &dialled);
        return;
    }
    attempt = attempt_at(entrance->broker, ATTEMPT_CONNECTION, &dialled);
    if (passes_rules(entrance->broker, &attempt))
        connection_to_outside(entrance->broker, client, &attempt);
    else
        broker_refuse(entrance->broker, client);
}

static bool stays_inside(const Address *address)
{
    Address sandbox = standin_address(address_family(address), STANDIN_SANDBOX);

    return address_is_loopback(address) || address_equal(address, &sandbox);
}

bool entrance_report(Entrance *entrance, int watch_fd)
{
    Broker *broker = entrance->broker;
    Endpoint dialled;
    int protocol;
    Attempt attempt;

    if (!watch_receive(watch_fd, &dialled, &protocol))
        return false;
    if (stays_inside(&dialled.address) ||
        (protocol == IPPROTO_TCP && ports_have(&entrance->outward, dialled.port)))
        return true;
    attempt = attempt_at(broker, protocol == IPPROTO_TCP ? ATTEMPT_CONNECTION : ATTEMPT_DATAGRAM,
                         &dialled);
    if (protocol == IPPROTO_TCP)
        passes_rules(broker, &attempt);
    else
        deny_datagram(&broker->denials, &attempt);
    return true;
}
