/* Names and secrets that nobody can foresee. */
#pragma once

#include <stddef.h>

enum {
    RANDOM_MAX_DIGITS = 64
};

/* Returned by value, so that a call can stand among the arguments of printf. */
typedef struct {
    char text[RANDOM_MAX_DIGITS + 1];
} RandomText;

/* Lower-case hexadecimal digits. If the kernel refuses them, the process exits. */
RandomText random_hex(size_t digits);
