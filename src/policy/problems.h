/* The faults found in a policy. `check` shows them all; the other commands stop at the first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum {
    PROBLEMS_MAX = 100
};

typedef struct {
    Error *items;
    size_t count;
} Problems;

static inline bool problems_full(const Problems *problems)
{
    return problems->count == PROBLEMS_MAX;
}

/* Drops repeats, and everything beyond PROBLEMS_MAX. */
void problems_add(Problems *problems, const Error *problem);

/* Returns 0 if there is none, or else -1 and the first. */
int problems_first(const Problems *problems, Error *err);
void problems_clear(Problems *problems);

#define AUTO_PROBLEMS __attribute__((cleanup(problems_clear)))
