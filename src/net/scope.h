/* Which addresses are not on the open internet, judged by their ranges alone. */
#pragma once

#include "net/address.h"

typedef enum {
    SCOPE_PUBLIC, /* The ranges kept for documentation and benchmarks count as public. */
    SCOPE_LOCAL,
    SCOPE_METADATA, /* A cloud's service that hands out the machine's credentials. */
} Scope;

/* An IPv6 address that embeds an IPv4 one takes the narrower scope of the two. */
Scope address_scope(const Address *address);

typedef struct {
    Address range;
    unsigned prefix_bits;
} AddressRange;

/* What that judges by, for a filter that is not ours. */
const Address *scope_metadata_addresses(size_t *ret_count);
const AddressRange *scope_local_ranges(size_t *ret_count);
