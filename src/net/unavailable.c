/* This build has no broker, so every policy that needs one is refused. */
#include <errno.h>

#include "net/network.h"

bool network_is_needed(const NetworkPolicy *policy, bool bind_low_ports)
{
    return policy->mode == NETWORK_PARTIAL || policy->publish.count || bind_low_ports;
}

int network_start(const NetworkPolicy *policy, bool bind_low_ports, int netns_fd,
                  struct event_base *loop, const Notifier *notifier, Network **ret, Error *err)
{
    (void)policy, (void)bind_low_ports, (void)netns_fd, (void)loop, (void)notifier, (void)ret;
    return error_set(err, ENOTSUP, "host rules and ports are not available in this version");
}

void network_free(Network *network)
{
    (void)network;
}

json_t *network_usage(const Network *network)
{
    (void)network;
    return json_null();
}

int network_describe(const NetworkPolicy *policy, json_t **ret, Error *err)
{
    if (network_is_needed(policy, false))
        return network_start(policy, false, -1, NULL, NULL, NULL, err);
    *ret = json_null();
    return 0;
}
