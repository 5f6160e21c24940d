#include "net/netlink.h"

#include <string.h>

#include "base/cleanup.h"

int netlink_open(void)
{
    return socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
}

static void *append(NetlinkMessage *message, const void *bytes, size_t size)
{
    uint8_t *end = message->bytes + message->header.nlmsg_len;

    if (message->header.nlmsg_len + NLMSG_ALIGN(size) > sizeof message->bytes)
        abort();
    memset(end, 0, NLMSG_ALIGN(size));
    memcpy(end, bytes, size);
    message->header.nlmsg_len += NLMSG_ALIGN(size);
    return end;
}

void netlink_start(NetlinkMessage *message, uint16_t type, uint16_t flags, const void *body,
                   size_t size)
{
    message->header = (struct nlmsghdr){
        .nlmsg_len = NLMSG_HDRLEN,
        .nlmsg_type = type,
        .nlmsg_flags = NLM_F_REQUEST | flags,
    };
    append(message, body, size);
}

struct rtattr *netlink_add(NetlinkMessage *message, uint16_t type, const void *value, size_t size)
{
    struct rtattr header = {.rta_len = RTA_LENGTH(size), .rta_type = type};
    struct rtattr *added = append(message, &header, sizeof header);

    if (size > 0)
        append(message, value, size);
    return added;
}

void netlink_add_number(NetlinkMessage *message, uint16_t type, uint32_t value)
{
    netlink_add(message, type, &value, sizeof value);
}

void netlink_add_address(NetlinkMessage *message, uint16_t type, const Address *address)
{
    size_t offset = address_is_ipv4(address) ? IPV4_OFFSET : 0;

    netlink_add(message, type, address->s6_addr + offset, sizeof address->s6_addr - offset);
}

void netlink_nest(NetlinkMessage *message, struct rtattr *outer)
{
    outer->rta_len = message->bytes + message->header.nlmsg_len - (uint8_t *)outer;
}

int netlink_call(int fd, NetlinkMessage *message)
{
    const struct nlmsgerr *failure = NLMSG_DATA(&message->header);
    ssize_t got;

    /* The kernel answers within the send, so the receive never has to wait. */
    if (send(fd, message->bytes, message->header.nlmsg_len, 0) < 0)
        return -1;
    got = recv(fd, message->bytes, sizeof message->bytes, MSG_DONTWAIT);
    if (got < 0)
        return -1;
    if (message->header.nlmsg_len > (size_t)got)
        message->header.nlmsg_len = got;
    if (message->header.nlmsg_type != NLMSG_ERROR || failure->error == 0)
        return 0;
    errno = -failure->error;
    return -1;
}

bool netlink_is_own_address(int fd, const Address *address)
{
    const struct rtmsg question = {
        .rtm_family = address_family(address),
        .rtm_dst_len = address_is_ipv4(address) ? 32 : 128,
    };
    NetlinkMessage message;
    const struct rtmsg *route = NLMSG_DATA(&message.header);

    netlink_start(&message, RTM_GETROUTE, 0, &question, sizeof question);
    netlink_add_address(&message, RTA_DST, address);
    if (netlink_call(fd, &message) == 0)
        return route->rtm_type != RTN_UNICAST;
    /* These mean that there is no route, or a route that refuses, or no IPv6 at all. */
    return errno != ENETUNREACH && errno != EHOSTUNREACH && errno != EACCES && errno != EINVAL &&
           errno != EOPNOTSUPP && errno != EAFNOSUPPORT;
}
