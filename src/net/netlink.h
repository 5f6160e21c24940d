/* Requests to the kernel's routing service, one at a time. */
#pragma once

#include <linux/rtnetlink.h>
#include <stdbool.h>

#include "net/address.h"

typedef union {
    struct nlmsghdr header;
    uint8_t bytes[4096];
} NetlinkMessage;

/* Returns a socket for the current network namespace, or -1 and errno. */
int netlink_open(void);

/* Every message is of a fixed shape and far smaller than the buffer, so overflow aborts. */
void netlink_start(NetlinkMessage *message, uint16_t type, uint16_t flags, const void *body,
                   size_t size);
struct rtattr *netlink_add(NetlinkMessage *message, uint16_t type, const void *value, size_t size);
void netlink_add_number(NetlinkMessage *message, uint16_t type, uint32_t value);
void netlink_add_address(NetlinkMessage *message, uint16_t type, const Address *address);

/* Makes an attribute hold all that were added after it. */
void netlink_nest(NetlinkMessage *message, struct rtattr *outer);

/* Puts the answer in the request's place. Returns 0, or -1 and errno. */
int netlink_call(int fd, NetlinkMessage *message);

/* Whether this host would deliver to the address itself, as of now. True if it cannot be told. */
bool netlink_is_own_address(int fd, const Address *address);
