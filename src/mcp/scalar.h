/* Checks a JSON number, true, false or null, a byte at a time. */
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

/* Whether the byte belongs to the scalar. If not, nothing changes. */
bool scalar_continue(Scalar *scalar, char byte);

bool scalar_is_whole(const Scalar *scalar);
