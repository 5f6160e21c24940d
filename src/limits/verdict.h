/* Which limit ended a server, in words and as data. */
#pragma once

#include <jansson.h>

#include "limits/limit.h"

typedef struct {
    const char *key;   /* limits.memory */
    char message[256]; /* used 530M of memory, and limits.memory is 512M */
    char mend[128];    /* to raise it, add --memory 1G */
    json_t *fields;    /* {limit: key, value, reached, flag, enforcedBy} */
} Verdict;

void verdict_make(Verdict *ret, Limit limit, uint64_t value, uint64_t reached, Means means);
void verdict_clear(Verdict *verdict);
