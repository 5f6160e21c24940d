/* Checks a JSON number, true, false or null, from pieces of any size. */
#pragma once

#include <stdbool.h>

typedef enum {
    SCALAR_BROKEN,
    SCALAR_WORD,
    SCALAR_MINUS,
    SCALAR_ZERO,
    SCALAR_INTEGER,
    SCALAR_POINT,
    SCALAR_FRACTION,
    SCALAR_E,
    SCALAR_E_SIGN,
    SCALAR_EXPONENT,
} ScalarState;

typedef struct {
    ScalarState state;
    const char *rest; /* What a word still lacks. */
} Scalar;

/* Whether a scalar can begin with this byte. */
bool scalar_begin(Scalar *scalar, char byte);

/* Takes the bytes that belong to the scalar. Returns the first that does not, or `end`. */
const char *scalar_continue(Scalar *scalar, const char *at, const char *end);

bool scalar_is_whole(const Scalar *scalar);
