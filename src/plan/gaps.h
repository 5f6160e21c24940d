/* What a back end leaves unenforced on this host, of all that a sandbox can promise. */
#pragma once

#include <stdbool.h>

typedef enum {
    GAP_FILES,
    GAP_NETWORK,
    GAP_PROCESSES,
    GAP_SYSTEM_CALLS,
    GAP_PRIVILEGES,
    GAP_ORPHANS,
    GAP_PATH_SOCKETS,
    GAP_ABSTRACT_SOCKETS,
    GAP_GRANTED_SOCKETS,
    GAP_METADATA,
    GAP_TMP_SIZE,
    GAP_HOSTNAME,
    GAP_IDENTITY,
    GAP_COUNT,
} Gap;

typedef struct {
    bool has[GAP_COUNT];
} Gaps;

const char *gap_id(Gap gap);   /* For JSON. */
const char *gap_text(Gap gap); /* What the server gets by it. */

/* Whether a gap leaves the option `key` without effect. */
bool gaps_void_option(const Gaps *gaps, const char *key);
