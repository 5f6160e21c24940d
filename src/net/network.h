/* The network of a sandbox that has its own namespace: the egress broker, published ports and low
 * ports. All of it runs on the supervisor's event loop, which must ignore SIGPIPE. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/notice.h"
#include "policy/policy.h"

struct event_base;

typedef struct Network Network;

/* False where a namespace with its loopback up is all that the policy asks for. */
bool network_is_needed(const NetworkPolicy *policy, bool bind_low_ports);

/* Call it once the sandbox is up, before the server starts, and while the process has one thread
 * and may still fork and setns. It reads the proxy variables, and raises RLIMIT_NOFILE. Later it
 * opens no file, and reaps its own children by pid.
 * `netns_fd` stays the caller's. The policy, the loop and the notifier must outlive the result. */
int network_start(const NetworkPolicy *policy, bool bind_low_ports, int netns_fd,
                  struct event_base *loop, const Notifier *notifier, Network **ret, Error *err);

typedef struct {
    pid_t finder, socket_maker; /* 0 for none. */
} NetworkHelpers;

NetworkHelpers network_helpers(const Network *network); /* Takes NULL. */

/* Publishes the port of a login, in place of an earlier one's. Needs the policy's has_callback.
 * Returns 1, or 0 where the policy publishes that port anyway, or -1. */
int network_publish_callback(Network *network, uint16_t port, Error *err);
void network_withdraw_callback(Network *network); /* Its open connections go on. */

/* Whether bytes that the server wrote may still be on their way. After it has exited, run the loop
 * a little longer while this holds, as the kernel would have delivered them. Takes NULL. */
bool network_is_sending(const Network *network);

/* Ends every connection. Takes NULL. */
void network_free(Network *network);

/* Counters since the start: {connections, openConnections, lookups, denials, bytesSent,
 * bytesReceived}. */
json_t *network_usage(const Network *network);

/* What this host's environment adds to the policy, for `explain`: {httpProxy, httpsProxy, noProxy},
 * each a string without credentials, or null. Fails where network_start would refuse the policy or
 * the proxy variables. Has no side effects. */
int network_describe(const NetworkPolicy *policy, json_t **ret, Error *err);
