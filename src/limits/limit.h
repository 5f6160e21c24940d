/* The limits, the means that can enforce them, and their names. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"
#include "policy/policy.h"

typedef enum {
    LIMIT_CPUS,
    LIMIT_MEMORY,
    LIMIT_MEMORY_RESERVATION,
    LIMIT_SWAP,
    LIMIT_IO_READ,
    LIMIT_IO_WRITE,
    LIMIT_PIDS,
    LIMIT_OPEN_FILES,
    LIMIT_NICE,
    LIMIT_COUNT
} Limit;

typedef enum {
    MEANS_NONE,
    MEANS_CGROUP_V2,
    MEANS_SYSTEMD,
    MEANS_CGROUP_V1,
    MEANS_WATCHDOG,
    MEANS_RLIMIT
} Means;

const char *limit_key(Limit limit);  /* limits.ioRead */
const char *limit_name(Limit limit); /* ioRead */
const char *limit_flag(Limit limit); /* --io-read */

/* In the policy's units. UNLIMITED also stands for no reservation. Not for LIMIT_NICE. */
uint64_t limit_value(const LimitsPolicy *policy, Limit limit);

/* A value as the limit's flag reads it: 0.5, 512M, 32. */
UnitText limit_value_text(Limit limit, uint64_t value);

/* CPU in cores, and null for UNLIMITED. */
json_t *limit_value_json(Limit limit, uint64_t value);

const char *means_id(Means means);   /* For JSON: none, cgroup-v2, systemd-scope, cgroup-v1, ... */
const char *means_text(Means means); /* For people: nothing, cgroup v2, systemd scope, ... */
bool means_is_cgroup(Means means);

/* Arithmetic on amounts that stops at 0 and at UNLIMITED. */
static inline uint64_t amount_add(uint64_t a, uint64_t b)
{
    return a > UNLIMITED - b ? UNLIMITED : a + b;
}

static inline uint64_t amount_less(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}
