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

static ByteClass class_of(char byte)
{
    if (byte >= '1' && byte <= '9')
        return BYTE_DIGIT;
    switch (byte) {
    case '0':
        return BYTE_ZERO;
    case '.':
        return BYTE_POINT;
    case 'e':
    case 'E':
        return BYTE_E;
    case '+':
    case '-':
        return BYTE_SIGN;
    default:
        return BYTE_OTHER;
    }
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
    scalar->state = SCALAR_MINUS;
    return byte == '-' || scalar_continue(scalar, byte);
}

bool scalar_continue(Scalar *scalar, char byte)
{
    if (scalar->state == SCALAR_WORD) {
        if (!*scalar->rest || byte != *scalar->rest)
            return false;
        scalar->rest++;
        return true;
    }

    ScalarState next = number_steps[scalar->state][class_of(byte)];

    if (next == SCALAR_BROKEN)
        return false;
    scalar->state = next;
    return true;
}

bool scalar_is_whole(const Scalar *scalar)
{
    if (scalar->state == SCALAR_WORD)
        return !*scalar->rest;
    return scalar->state == SCALAR_ZERO || scalar->state == SCALAR_INTEGER ||
           scalar->state == SCALAR_FRACTION || scalar->state == SCALAR_EXPONENT;
}
