/* Random choices for property tests. They are the same on every run, unless MCPCAGE_TEST_SEED gives
 * another seed; a failure prints the one in use. */
#pragma once

#include <inttypes.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "unit.h"

static uint64_t random_seed = 1, random_state;

/* A group's setup. */
static inline int random_start(void **state)
{
    const char *text = getenv("MCPCAGE_TEST_SEED");
    char *end = NULL;

    (void)state;
    if (text && *text)
        random_seed = strtoull(text, &end, 10);
    if (end && *end) {
        print_error("MCPCAGE_TEST_SEED must be a whole number\n");
        return -1;
    }
    random_state = random_seed;
    return 0;
}

static inline size_t random_below(size_t bound)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(random_state >> 33) % bound;
}

#define ONE_OF(array) ((array)[random_below(ARRAY_LEN(array))])

/* `input` is the text that the property fails for. */
#define assert_property(holds, input)                                                      \
    do {                                                                                   \
        if (!(holds))                                                                      \
            fail_msg("with MCPCAGE_TEST_SEED=%" PRIu64 ", not so for %s: %s", random_seed, \
                     (input), #holds);                                                     \
    } while (0)
