/* Which limit ended a server, in words and as data. */
#pragma once

#include <jansson.h>

#include "limits/limit.h"

typedef struct {
    const char *key;   /* limits.memory */
    char message[256]; /* it reached 530M of memory (limits.memory is 512M) */
    char mend[128];    /* to raise it, add --memory 1G */
    json_t *fields;    /* {limit: key, value, reached, flag, enforcedBy} */
} Verdict;

/* For a rate, the server was ended because it would not stay paused. */
void verdict_make(Verdict *ret, Limit limit, uint64_t value, uint64_t reached, Means means);

/* The OOM killer struck although the server was within its own limit. */
void verdict_make_host_oom(Verdict *ret, uint64_t value, uint64_t reached, Means means);

/* The watchdog could not measure the server, for the errno value `cause`. */
void verdict_make_unmeasured(Verdict *ret, Limit limit, uint64_t value, int cause);

/* "to raise it, add --memory 1G", with a value that is likely to be enough. */
void limit_raise_text(Limit limit, uint64_t value, uint64_t reached, char *text, size_t size);

void verdict_clear(Verdict *verdict);
