/* What is counted for each server. Every label comes from a fixed list, and none from a client. */
#pragma once

#include <stdint.h>

#include "limits/limit.h"
#include "mcp/envelope.h"

typedef enum {
    METHOD_OTHER,
    METHOD_INITIALIZE,
    METHOD_LISTEN,
    METHOD_TOOLS_LIST,
    METHOD_COUNT = 16, /* The rest matter only as labels. */
} Method;

typedef enum {
    OUTCOME_RESULT,
    OUTCOME_ERROR,
    OUTCOME_CANCELLED,
    OUTCOME_COUNT
} Outcome;

enum {
    BUCKET_COUNT = 14
};

extern const char *const METHOD_NAMES[METHOD_COUNT];
extern const double BUCKET_SECONDS[BUCKET_COUNT];

typedef struct {
    uint64_t requests[METHOD_COUNT][OUTCOME_COUNT];
    uint64_t buckets[BUCKET_COUNT + 1]; /* Not cumulative. The last has no upper bound. */
    uint64_t duration_us;
    uint64_t starts, crashes;
    uint64_t denials; /* In the sandboxes that have ended. */
    uint64_t limit_kills[LIMIT_COUNT];
} Tallies;

Method method_of(const Envelope *request);
void tally_request(Tallies *tallies, Method method, Outcome outcome, uint64_t duration_us);
void tally_limit_kill(Tallies *tallies, const char *key);
