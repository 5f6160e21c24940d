#include "net/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/cleanup.h"

const Address LOOPBACK_V4 = IPV4(127, 0, 0, 1);
const Address LOOPBACK_V6 = IPV6(0, 0, 0, 0, 0, 0, 0, 1);

Address address_from_ipv4(const void *four_bytes)
{
    Address address = IPV4(0, 0, 0, 0);

    memcpy(address.s6_addr + IPV4_OFFSET, four_bytes, 4);
    return address;
}

bool address_parse(const char *text, Address *ret)
{
    struct in_addr ipv4;

    if (inet_pton(AF_INET, text, &ipv4) != 1)
        return inet_pton(AF_INET6, text, ret) == 1;
    *ret = address_from_ipv4(&ipv4);
    return true;
}

AddressText address_text(const Address *address)
{
    AddressText result = {""};
    const uint8_t *bytes = address->s6_addr + (address_is_ipv4(address) ? IPV4_OFFSET : 0);

    (void)inet_ntop(address_family(address), bytes, result.text, sizeof result.text); /* It fits. */
    return result;
}

bool address_is_ipv4(const Address *address)
{
    return IN6_IS_ADDR_V4MAPPED(address);
}

int address_family(const Address *address)
{
    return address_is_ipv4(address) ? AF_INET : AF_INET6;
}

bool address_is_loopback(const Address *address)
{
    return address_is_within(address, &LOOPBACK_V4, 104) || address_equal(address, &LOOPBACK_V6);
}

bool address_is_unspecified(const Address *address)
{
    return address_equal(address, &(Address)IPV4(0, 0, 0, 0)) || IN6_IS_ADDR_UNSPECIFIED(address);
}

bool address_equal(const Address *a, const Address *b)
{
    return memcmp(a->s6_addr, b->s6_addr, sizeof a->s6_addr) == 0;
}

bool address_is_within(const Address *address, const Address *range, unsigned prefix_bits)
{
    size_t whole = prefix_bits / 8;
    unsigned rest = prefix_bits % 8;

    if (memcmp(address->s6_addr, range->s6_addr, whole) != 0)
        return false;
    return rest == 0 || (address->s6_addr[whole] ^ range->s6_addr[whole]) >> (8 - rest) == 0;
}

bool address_embedded_ipv4(const Address *address, Address *ret)
{
    static const struct {
        Address range;
        unsigned prefix_bits;
        size_t offset;
    } forms[] = {
        {IPV6(0x64, 0xff9b, 0, 0, 0, 0, 0, 0), 96, IPV4_OFFSET}, /* NAT64 */
        {IPV6(0x64, 0xff9b, 1, 0, 0, 0, 0, 0), 48, IPV4_OFFSET}, /* NAT64 for local use */
        {IPV6(0, 0, 0, 0, 0xffff, 0, 0, 0), 96, IPV4_OFFSET},    /* SIIT */
        {IPV6(0, 0, 0, 0, 0, 0, 0, 0), 96, IPV4_OFFSET},         /* IPv4-compatible */
        {IPV6(0x2002, 0, 0, 0, 0, 0, 0, 0), 16, 2},              /* 6to4 */
    };

    if (address_is_loopback(address))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
        if (address_is_within(address, &forms[i].range, forms[i].prefix_bits)) {
            *ret = address_from_ipv4(address->s6_addr + forms[i].offset);
            return true;
        }
    }
    return false;
}

void addresses_add(Addresses *list, const Address *address)
{
    for (size_t i = 0; i < list->count; i++)
        if (address_equal(&list->items[i], address))
            return;
    if (list->count < ADDRESSES_MAX)
        list->items[list->count++] = *address;
}

Endpoint endpoint_from_socket(const struct sockaddr *socket_address)
{
    SocketAddress copy;

    if (socket_address->sa_family == AF_INET) {
        memcpy(&copy.v4, socket_address, sizeof copy.v4);
        return (Endpoint){address_from_ipv4(&copy.v4.sin_addr), ntohs(copy.v4.sin_port)};
    }
    memcpy(&copy.v6, socket_address, sizeof copy.v6);
    return (Endpoint){copy.v6.sin6_addr, ntohs(copy.v6.sin6_port)};
}

socklen_t endpoint_to_socket(const Endpoint *endpoint, SocketAddress *ret)
{
    if (address_is_ipv4(&endpoint->address)) {
        ret->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(endpoint->port)};
        memcpy(&ret->v4.sin_addr, endpoint->address.s6_addr + IPV4_OFFSET, 4);
        return sizeof ret->v4;
    }
    ret->v6 = (struct sockaddr_in6){
        .sin6_family = AF_INET6,
        .sin6_port = htons(endpoint->port),
        .sin6_addr = endpoint->address,
    };
    return sizeof ret->v6;
}
