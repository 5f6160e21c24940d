#include "net/gate.h"

#include <net/if.h>

#include <linux/if.h>
#include <linux/if_ether.h>
#include <linux/veth.h>
#include <sched.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "net/netlink.h"
#include "net/standin.h"

/* The two ends differ in number, or the kernel would take up to a second to notice their link. */
enum {
    LOOPBACK_INDEX = 1,
    SANDBOX_INDEX = 100,
    GATE_INDEX = 101,
};

enum {
    CREATE = NLM_F_ACK | NLM_F_CREATE,
    LINK_WAIT_MS = 5000,
    LINK_POLL_US = 100,
};

/* With ARP off, each end sends to its own hardware address, so both have the same one. */
static void describe_end(NetlinkMessage *message)
{
    static const uint8_t hardware_address[ETH_ALEN] = {0x02, 0, 0, 0, 0, 0x01};

    netlink_add(message, IFLA_IFNAME, "eth0", sizeof "eth0");
    netlink_add(message, IFLA_ADDRESS, hardware_address, sizeof hardware_address);
    netlink_add_number(message, IFLA_MTU, ETH_MAX_MTU);
    netlink_add_number(message, IFLA_NUM_TX_QUEUES, 1);
    netlink_add_number(message, IFLA_NUM_RX_QUEUES, 1);
}

static int add_pair(int gate, int sandbox_fd)
{
    struct ifinfomsg end = {
        .ifi_index = GATE_INDEX, .ifi_flags = IFF_NOARP, .ifi_change = IFF_NOARP};
    NetlinkMessage message;
    struct rtattr *info;
    struct rtattr *data;
    struct rtattr *peer;

    netlink_start(&message, RTM_NEWLINK, CREATE, &end, sizeof end);
    describe_end(&message);
    info = netlink_add(&message, IFLA_LINKINFO, NULL, 0);
    netlink_add(&message, IFLA_INFO_KIND, "veth", sizeof "veth");
    data = netlink_add(&message, IFLA_INFO_DATA, NULL, 0);
    end.ifi_index = SANDBOX_INDEX;
    peer = netlink_add(&message, VETH_INFO_PEER, &end, sizeof end);
    describe_end(&message);
    netlink_add_number(&message, IFLA_NET_NS_FD, sandbox_fd);
    netlink_nest(&message, peer);
    netlink_nest(&message, data);
    netlink_nest(&message, info);
    return netlink_call(gate, &message);
}

static int set_up(int netlink, int index)
{
    const struct ifinfomsg link = {.ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    NetlinkMessage message;

    netlink_start(&message, RTM_NEWLINK, NLM_F_ACK, &link, sizeof link);
    return netlink_call(netlink, &message);
}

static bool says_operating(NetlinkMessage *message)
{
    struct rtattr *attribute = IFLA_RTA(NLMSG_DATA(&message->header));
    int left = IFLA_PAYLOAD(&message->header);

    for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left))
        if (attribute->rta_type == IFLA_OPERSTATE)
            return *(const uint8_t *)RTA_DATA(attribute) == IF_OPER_UP;
    return false;
}

/* An end drops packets until a kernel worker has seen its carrier. */
static int await_operating(int netlink, int index)
{
    const struct ifinfomsg link = {.ifi_index = index};
    uint64_t deadline = clock_now_ms() + LINK_WAIT_MS;
    NetlinkMessage message;

    do {
        netlink_start(&message, RTM_GETLINK, 0, &link, sizeof link);
        if (netlink_call(netlink, &message) < 0)
            return -1;
        if (says_operating(&message))
            return 0;
        (void)usleep(LINK_POLL_US);
    } while (clock_now_ms() < deadline);
    errno = ETIMEDOUT;
    return -1;
}

static unsigned address_bits(int family)
{
    return family == AF_INET ? 32 : 128;
}

/* Without an address of a family, getaddrinfo may not even ask for that family. */
static int add_sandbox_address(int netlink, int family, int index)
{
    const struct ifaddrmsg header = {
        .ifa_family = family,
        .ifa_prefixlen = address_bits(family) - 2, /* It shares a subnet with the gateway. */
        .ifa_flags = IFA_F_NODAD,
        .ifa_index = index,
    };
    Address address = standin_address(family, STANDIN_SANDBOX);
    NetlinkMessage message;

    netlink_start(&message, RTM_NEWADDR, CREATE, &header, sizeof header);
    netlink_add_address(&message, IFA_LOCAL, &address);
    return netlink_call(netlink, &message);
}

static void start_route(NetlinkMessage *message, struct rtmsg route, int index)
{
    route.rtm_protocol = RTPROT_STATIC;
    netlink_start(message, RTM_NEWROUTE, CREATE, &route, sizeof route);
    netlink_add_number(message, RTA_OIF, index);
}

static int route_all_to_self(int netlink, int family)
{
    NetlinkMessage message;

    start_route(&message,
                (struct rtmsg){.rtm_family = family,
                               .rtm_table = RT_TABLE_LOCAL,
                               .rtm_scope = RT_SCOPE_HOST,
                               .rtm_type = RTN_LOCAL},
                LOOPBACK_INDEX);
    return netlink_call(netlink, &message);
}

/* This goes in the local table too, where it is the one exception to the route above. */
static int route_back_to_sandbox(int gate, int family)
{
    Address sandbox = standin_address(family, STANDIN_SANDBOX);
    NetlinkMessage message;

    start_route(&message,
                (struct rtmsg){.rtm_family = family,
                               .rtm_dst_len = address_bits(family),
                               .rtm_table = RT_TABLE_LOCAL,
                               .rtm_scope = RT_SCOPE_LINK,
                               .rtm_type = RTN_UNICAST},
                GATE_INDEX);
    netlink_add_address(&message, RTA_DST, &sandbox);
    return netlink_call(gate, &message);
}

/* Without a gateway, each address dialled would take a place in the host's neighbour table. */
static int route_all_to_gate(int sandbox, int family)
{
    Address gateway = standin_address(family, STANDIN_GATEWAY);
    NetlinkMessage message;

    start_route(
        &message,
        (struct rtmsg){.rtm_family = family, .rtm_table = RT_TABLE_MAIN, .rtm_type = RTN_UNICAST},
        SANDBOX_INDEX);
    netlink_add_address(&message, RTA_GATEWAY, &gateway);
    return netlink_call(sandbox, &message);
}

static bool join(int sandbox, int gate, int family)
{
    return route_all_to_self(gate, family) == 0 && route_back_to_sandbox(gate, family) == 0 &&
           add_sandbox_address(sandbox, family, SANDBOX_INDEX) == 0 &&
           route_all_to_gate(sandbox, family) == 0;
}

int gate_enter_new(int sandbox_fd, bool *ret_has_ipv6, Error *err)
{
    AUTO_CLOSE int sandbox = netlink_open();
    AUTO_CLOSE int gate = -1;

    if (sandbox < 0 || unshare(CLONE_NEWNET) < 0) {
        error_fill_errno(err, "cannot make a second network namespace");
        return err->code == ENOSPC ? error_mend(err, "raise user.max_net_namespaces") : -1;
    }
    gate = netlink_open();
    if (gate < 0 || add_pair(gate, sandbox_fd) < 0)
        return error_errno(err, "cannot make a veth pair");
    if (set_up(gate, LOOPBACK_INDEX) < 0 || set_up(gate, GATE_INDEX) < 0 ||
        set_up(sandbox, SANDBOX_INDEX) < 0 || await_operating(gate, GATE_INDEX) < 0 ||
        await_operating(sandbox, SANDBOX_INDEX) < 0 || !join(sandbox, gate, AF_INET))
        return error_errno(err, "cannot set up a veth pair");
    *ret_has_ipv6 = join(sandbox, gate, AF_INET6);
    return 0;
}

static bool loop_back(int netlink, int family)
{
    return add_sandbox_address(netlink, family, LOOPBACK_INDEX) == 0 &&
           route_all_to_self(netlink, family) == 0;
}

int gate_make_here(bool *ret_has_ipv6, Error *err)
{
    AUTO_CLOSE int netlink = netlink_open();

    if (netlink < 0 || !loop_back(netlink, AF_INET))
        return error_errno(err, "cannot add a route in the sandbox");
    *ret_has_ipv6 = loop_back(netlink, AF_INET6);
    return 0;
}
