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

/* The first quote among the 16 bytes at `at`, or NULL. */
static inline const char *find_near_quote(const char *at)
{
    uint64_t bits = quote_bits(at);

    if (RARELY(bits == 0)) {
        at += 8;
        bits = quote_bits(at);
    }
    return bits ? at + (unsigned)__builtin_ctzll(bits) / 8 : NULL;
}

/* The first quote, or `end`. Most are nearer than a call to memchr is worth. */
static inline const char *find_quote(const char *at, const char *end)
{
    const char *quote = end - at >= 16 ? find_near_quote(at) : NULL;

    if (!quote)
        quote = memchr(at, '"', (size_t)(end - at));
    return quote ? quote : end;
}

/* Whether an odd number of backslashes stands just before `at`. */
static inline bool is_escaped(const char *start, const char *at)
{
    const char *first = at;

    while (first > start && RARELY(first[-1] == '\\'))
        first--;
    return (size_t)(at - first) % 2 == 1;
}

typedef unsigned char Block __attribute__((vector_size(16)));

static inline Block block_at(const char *at)
{
    Block block;

    memcpy(&block, at, sizeof block);
    return block;
}

/* JSON within a string is thick with quotes. This steps over the blocks in which each of them
 * follows exactly one backslash. The two bytes before `at` must be of the same string. */
static inline const char *past_escaped_quotes(const char *at, const char *end)
{
    for (; (size_t)(end - at) >= sizeof(Block); at += sizeof(Block)) {
        Block may_close = (Block)((block_at(at) == '"') &
                                  ((block_at(at - 1) != '\\') | (block_at(at - 2) == '\\')));
        uint64_t halves[2];

        memcpy(halves, &may_close, sizeof halves);
        if (halves[0] | halves[1])
            break;
    }
    return at;
}

/* The first quote that is not escaped, or `end`. `start` must not be within an escape. */
static inline const char *find_closing_quote(const char *start, const char *end)
{
    const char *quote = find_quote(start, end);

    while (RARELY(is_escaped(start, quote)) && quote != end)
        quote = find_quote(past_escaped_quotes(quote + 1, end), end);
    return quote;
}
