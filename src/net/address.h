/* IP addresses of both families in one type: IPv4 is held in its mapped form, ::ffff:a.b.c.d. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

typedef struct in6_addr Address;

enum {
    IPV4_OFFSET = 12, /* Where an IPv4 address's own four bytes begin. */
    ADDRESSES_MAX = 16,
};

typedef struct {
    Address items[ADDRESSES_MAX];
    size_t count;
} Addresses;

typedef struct {
    Address address;
    uint16_t port;
} Endpoint;

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} SocketAddress;

typedef struct {
    char text[INET6_ADDRSTRLEN];
} AddressText;

/* Initializers: the four bytes of an IPv4 address, or the eight groups of an IPv6 one. */
#define IPV4(a, b, c, d)                             \
    {                                                \
        .s6_addr = { [10] = 0xff, 0xff, a, b, c, d } \
    }
#define IPV6_GROUP(group) (group) >> 8, (group)&0xff
#define IPV6(a, b, c, d, e, f, g, h) \
    {                                \
        .s6_addr = {                 \
            IPV6_GROUP(a),           \
            IPV6_GROUP(b),           \
            IPV6_GROUP(c),           \
            IPV6_GROUP(d),           \
            IPV6_GROUP(e),           \
            IPV6_GROUP(f),           \
            IPV6_GROUP(g),           \
            IPV6_GROUP(h)            \
        }                            \
    }

extern const Address LOOPBACK_V4, LOOPBACK_V6;

Address address_from_ipv4(const void *four_bytes);
bool address_parse(const char *text, Address *ret);
AddressText address_text(const Address *address);

bool address_is_ipv4(const Address *address);
int address_family(const Address *address);
bool address_is_loopback(const Address *address);
bool address_is_unspecified(const Address *address);
bool address_equal(const Address *a, const Address *b);

/* `prefix_bits` counts from the first of all 128 bits. */
bool address_is_within(const Address *address, const Address *range, unsigned prefix_bits);

/* The IPv4 address that a translator would deliver to (NAT64, 6to4 and the like), if there is one.
 */
bool address_embedded_ipv4(const Address *address, Address *ret);

/* Does nothing if the list has it already, or is full. */
void addresses_add(Addresses *list, const Address *address);

Endpoint endpoint_from_socket(const struct sockaddr *socket_address);
socklen_t endpoint_to_socket(const Endpoint *endpoint, SocketAddress *ret);
