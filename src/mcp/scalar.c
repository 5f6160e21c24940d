#include "mcp/scalar.h"

#include "base/cleanup.h"

typedef enum {
    BYTE_OTHER,
    BYTE_ZERO,
    BYTE_DIGIT,
    BYTE_POINT,
    BYTE_E,
    BYTE_SIGN,
    BYTE_CLASSES
} ByteClass;

#define ANY_DIGIT(next) [BYTE_ZERO] = (next), [BYTE_DIGIT] = (next)

static const ScalarState number_steps[][BYTE_CLASSES] = {
    [SCALAR_MINUS] = {[BYTE_ZERO] = SCALAR_ZERO, [BYTE_DIGIT] = SCALAR_INTEGER},
    [SCALAR_ZERO] = {[BYTE_POINT] = SCALAR_POINT, [BYTE_E] = SCALAR_E},
    [SCALAR_INTEGER] =
        {ANY_DIGIT(SCALAR_INTEGER), [BYTE_POINT] = SCALAR_POINT, [BYTE_E] = SCALAR_E},
    [SCALAR_POINT] = {ANY_DIGIT(SCALAR_FRACTION)},
    [SCALAR_FRACTION] = {ANY_DIGIT(SCALAR_FRACTION), [BYTE_E] = SCALAR_E},
    [SCALAR_E] = {ANY_DIGIT(SCALAR_EXPONENT), [BYTE_SIGN] = SCALAR_E_SIGN},
    [SCALAR_E_SIGN] = {ANY_DIGIT(SCALAR_EXPONENT)},
    [SCALAR_EXPONENT] = {ANY_DIGIT(SCALAR_EXPONENT)},
};

static const unsigned char byte_classes[256] = {
    ['0'] = BYTE_ZERO, ['1' ... '9'] = BYTE_DIGIT, ['.'] = BYTE_POINT, ['e'] = BYTE_E,
    ['E'] = BYTE_E,    ['+'] = BYTE_SIGN,          ['-'] = BYTE_SIGN,
};

static ScalarState number_step(ScalarState state, char byte)
{
    return number_steps[state][byte_classes[(unsigned char)byte]];
}

bool scalar_begin(Scalar *scalar, char byte)
{
    static const char *const words[] = {"true", "false", "null"};

    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        if (byte == words[i][0]) {
            *scalar = (Scalar){.state = SCALAR_WORD, .rest = words[i] + 1};
            return true;
        }
    }
    scalar->state = byte == '-' ? SCALAR_MINUS : number_step(SCALAR_MINUS, byte);
    return scalar->state != SCALAR_BROKEN;
}

const char *scalar_continue(Scalar *scalar, const char *at, const char *end)
{
    Scalar local = *scalar; /* Stays in registers, since it cannot alias the bytes. */

    if (local.state == SCALAR_WORD) {
        for (; at < end && *local.rest && *at == *local.rest; at++)
            local.rest++;
    } else {
        for (ScalarState next; at < end && (next = number_step(local.state, *at)); at++)
            local.state = next;
    }
    *scalar = local;
    return at;
}

bool scalar_is_whole(const Scalar *scalar)
{
    if (scalar->state == SCALAR_WORD)
        return !*scalar->rest;
    return scalar->state == SCALAR_ZERO || scalar->state == SCALAR_INTEGER ||
           scalar->state == SCALAR_FRACTION || scalar->state == SCALAR_EXPONENT;
}
