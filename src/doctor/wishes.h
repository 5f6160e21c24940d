#pragma once

#include "base/error.h"
#include "policy/policy.h"

/* The flags of doctor and selftest that `run` has too. Each may be NULL. */
typedef struct {
    const char *isolation, *image, *engine, *config, *store;
} Wishes;

/* The policy that they, the variables and the config file's defaults give a server. A back end that
 * is asked for by name has no fallback. */
int wishes_load(const Wishes *wishes, Policy **ret, Error *err);
