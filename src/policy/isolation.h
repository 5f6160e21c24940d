/* Which back ends a policy asks for, and in which order. */
#pragma once

#include "policy/policy.h"

extern const char *const ISOLATION_NAMES[]; /* By Isolation, and ended by NULL. */
extern const char *const ENGINE_NAMES[];    /* By EngineChoice, likewise. */

typedef struct {
    Isolation items[ISOLATION_COUNT];
    size_t count;
} IsolationOrder;

/* The type, then the fallbacks, each once. ISOLATION_NONE is in it only as the type, and alone. */
IsolationOrder isolation_order(const IsolationPolicy *isolation);
