/* What the scanner and its fast path share: a place in JSON's grammar, and where a string ends. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "mcp/scanner.h"

typedef enum {
    AT_LINE_START,
    AT_VALUE,
    AT_FIRST_VALUE,
    AT_KEY,
    AT_FIRST_KEY,
    AT_COLON,
    AFTER_VALUE,
    AFTER_ALL,
    IN_KEY,
    IN_STRING,
    IN_SCALAR,
    IN_DEPTHS,
    NOT_JSON,
} SyntaxState;

typedef struct {
    SyntaxState state;
    uint64_t depth;
    bool is_object[SCANNER_CHECKED_DEPTH + 1]; /* By depth. */
} Syntax;

#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* Not 0 if one of the eight bytes at `at` is a quote. The lowest set bit is in the first such byte.
 */
static inline uint64_t quote_bits(const char *at)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t word;

    memcpy(&word, at, sizeof word);
    word = le64toh(word);
    return ((word ^ (ones * '"')) - ones) & ~word & (ones << 7);
}

/* The first quote, or `end`. Most strings end sooner than a call to memchr would return. */
static inline const char *find_quote(const char *at, const char *end)
{
    if (!RARELY(end - at < 16)) {
        uint64_t bits = quote_bits(at);

        if (!RARELY(bits == 0))
            return at + (unsigned)__builtin_ctzll(bits) / 8;
        bits = quote_bits(at + 8);
        if (bits)
            return at + 8 + (unsigned)__builtin_ctzll(bits) / 8;
    }

    const char *quote = memchr(at, '"', (size_t)(end - at));

    return quote ? quote : end;
}

/* Whether an odd number of backslashes stands just before `at`. */
static inline bool is_escaped(const char *start, const char *at)
{
    const char *first = at;

    while (first > start && RARELY(first[-1] == '\\'))
        first--;
    return (at - first) % 2 == 1;
}

/* The first quote that is not escaped, or `end`. `start` must not be within an escape. */
static inline const char *find_closing_quote(const char *start, const char *end)
{
    const char *quote = find_quote(start, end);

    while (RARELY(is_escaped(start, quote)) && quote != end)
        quote = find_quote(quote + 1, end);
    return quote;
}
