#include "net/scope.h"

#include "base/cleanup.h"

static const Address metadata_addresses[] = {
    IPV4(169, 254, 169, 254),                   /* Most clouds */
    IPV4(169, 254, 170, 2),                     /* Amazon ECS */
    IPV4(169, 254, 170, 23),                    /* Amazon EKS */
    IPV4(169, 254, 0, 23),                      /* Tencent */
    IPV4(169, 254, 42, 42),                     /* Scaleway */
    IPV4(100, 100, 100, 200),                   /* Alibaba */
    IPV4(168, 63, 129, 16),                     /* Azure */
    IPV4(192, 0, 0, 192),                       /* Oracle */
    IPV6(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254),  /* Amazon EC2 */
    IPV6(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23),   /* Amazon EKS */
    IPV6(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254),   /* Google */
    IPV6(0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42),    /* Scaleway */
    IPV6(0xfe80, 0, 0, 0, 0, 0, 0xa9fe, 0xa9fe) /* OpenStack */
};

static const AddressRange local_ranges[] = {
    {IPV4(0, 0, 0, 0), 96 + 8},                 /* Linux takes 0.0.0.0 for the loopback. */
    {IPV4(10, 0, 0, 0), 96 + 8},                /* Private */
    {IPV4(100, 64, 0, 0), 96 + 10},             /* Carriers, and VPNs such as Tailscale */
    {IPV4(127, 0, 0, 0), 96 + 8},               /* Loopback */
    {IPV4(169, 254, 0, 0), 96 + 16},            /* Link-local */
    {IPV4(172, 16, 0, 0), 96 + 12},             /* Private */
    {IPV4(192, 0, 0, 0), 96 + 24},              /* Protocol assignments */
    {IPV4(192, 168, 0, 0), 96 + 16},            /* Private */
    {IPV4(224, 0, 0, 0), 96 + 3},               /* Multicast, reserved and broadcast */
    {IPV6(0, 0, 0, 0, 0, 0, 0, 0), 96},         /* Unspecified, loopback, IPv4-compatible */
    {IPV6(0x64, 0xff9b, 1, 0, 0, 0, 0, 0), 48}, /* NAT64 for local use */
    {IPV6(0x2001, 0, 0, 0, 0, 0, 0, 0), 32},    /* Teredo, which can wrap any IPv4 address */
    {IPV6(0xfc00, 0, 0, 0, 0, 0, 0, 0), 7},     /* Unique local */
    {IPV6(0xfe80, 0, 0, 0, 0, 0, 0, 0), 9},     /* Link-local and site-local */
    {IPV6(0xff00, 0, 0, 0, 0, 0, 0, 0), 8},     /* Multicast */
};

static Scope scope_as_written(const Address *address)
{
    for (size_t i = 0; i < ARRAY_LEN(metadata_addresses); i++)
        if (address_equal(address, &metadata_addresses[i]))
            return SCOPE_METADATA;
    for (size_t i = 0; i < ARRAY_LEN(local_ranges); i++)
        if (address_is_within(address, &local_ranges[i].range, local_ranges[i].prefix_bits))
            return SCOPE_LOCAL;
    return SCOPE_PUBLIC;
}

Scope address_scope(const Address *address)
{
    Scope scope = scope_as_written(address);
    Address embedded;

    if (address_embedded_ipv4(address, &embedded) && scope_as_written(&embedded) > scope)
        return scope_as_written(&embedded);
    return scope;
}

const Address *scope_metadata_addresses(size_t *ret_count)
{
    *ret_count = ARRAY_LEN(metadata_addresses);
    return metadata_addresses;
}

const AddressRange *scope_local_ranges(size_t *ret_count)
{
    *ret_count = ARRAY_LEN(local_ranges);
    return local_ranges;
}
