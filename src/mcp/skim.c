/* The scanner can stop at any byte, so it keeps its state in memory and asks for it at every step.
 * Here the state is the place in the code, and most bytes are read without a test of bounds:
 *
 * `limit` lies MARGIN bytes before the end. Each `past_` function gives the byte after a whole
 * token, or else `limit`. It starts at most two bytes beyond `limit`, and only its loops, which
 * test against `limit`, go further than SHORT_KEY + 3 from there. A result at or beyond `limit` is
 * not used. */
#include "mcp/skim.h"

enum {
    SHORT_KEY = 16,
    MARGIN = 32
};

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static const char *past_digits(const char *at, const char *limit)
{
    if (RARELY(!is_digit(*at)))
        return limit;
    for (; at < limit; at += 4) {
#pragma GCC unroll 4
        for (int i = 1; i <= 4; i++)
            if (!is_digit(at[i]))
                return at + i;
    }
    return limit;
}

static const char *past_number(const char *at, const char *limit)
{
    at = *at == '0' ? at + 1 : past_digits(at, limit);
    if (*at == '.')
        at = at < limit ? past_digits(at + 1, limit) : limit;
    if (RARELY(*at == 'e' || *at == 'E'))
        at = at < limit ? past_digits(at + (at[1] == '+' || at[1] == '-' ? 2 : 1), limit) : limit;
    return at;
}

static const char *past_word(const char *at, const char *limit, const char *word)
{
    return RARELY(memcmp(at, word, strlen(word)) != 0) ? limit : at + strlen(word);
}

/* Kept out of line, so that the main loop keeps its registers. */
__attribute__((noinline)) static const char *past_any_string(const char *at, const char *limit)
{
    return at + 1 < limit ? find_closing_quote(at + 1, limit) + 1 : limit;
}

static const char *past_string(const char *at, const char *limit)
{
    const char *quote = find_near_quote(at + 1);

    return RARELY(!quote || quote[-1] == '\\') ? past_any_string(at, limit) : quote + 1;
}

/* Keys come again and again, so the processor foresees their lengths, and waits for no count. */
static const char *past_key(const char *at, const char *limit)
{
#pragma GCC unroll 16
    for (int i = 1; i <= SHORT_KEY; i++)
        if (RARELY(at[i] == '"'))
            return RARELY(at[i - 1] == '\\') ? past_any_string(at, limit) : at + i + 1;
    return past_any_string(at, limit);
}

/* Python's json module writes a space after each comma and colon. */
static const char *past_separator(const char *at)
{
    return RARELY(at[1] == ' ') ? at + 2 : at + 1;
}

static const char *past_key_and_colon(const char *at, const char *limit)
{
    if (RARELY(*at != '"'))
        return limit;
    at = past_key(at, limit);
    return RARELY(*at != ':') ? limit : past_separator(at);
}

/* A value with nothing nested in it. */
static const char *past_leaf(const char *at, const char *limit)
{
    switch (*at) {
    case '"':
        return past_string(at, limit);
    case 't':
        return past_word(at, limit, "true");
    case 'f':
        return past_word(at, limit, "false");
    case 'n':
        return past_word(at, limit, "null");
    case '{':
        return past_word(at, limit, "{}");
    case '[':
        return past_word(at, limit, "[]");
    default:
        return past_number(*at == '-' ? at + 1 : at, limit);
    }
}

static const char *stop(Syntax *syntax, SyntaxState state, uint64_t depth, const char *at)
{
    syntax->state = state;
    syntax->depth = depth;
    return at;
}

__attribute__((flatten)) const char *skim(Syntax *syntax, uint64_t outer_depth, const char *at,
                                          const char *end)
{
    if (end - at <= MARGIN)
        return at;

    const char *limit = end - MARGIN;
    SyntaxState due = syntax->state;
    uint64_t depth = syntax->depth;

    for (;;) {
        const char *next;

        if ((*at == '{' && at[1] != '}') || (*at == '[' && at[1] != ']')) {
            bool is_object = *at == '{';

            next = is_object ? past_key_and_colon(at + 1, limit) : at + 1;
            if (RARELY(next >= limit || depth == SCANNER_CHECKED_DEPTH))
                return stop(syntax, due, depth, at);
            syntax->is_object[++depth] = is_object;
            due = is_object ? AT_VALUE : AT_FIRST_VALUE;
            at = next;
            continue;
        }
        next = past_leaf(at, limit);
        if (RARELY(next >= limit))
            return stop(syntax, due, depth, at);
        for (at = next; *at != ','; at++, depth--) {
            if (RARELY(*at != (syntax->is_object[depth] ? '}' : ']') || depth == outer_depth ||
                       at >= limit))
                return stop(syntax, AFTER_VALUE, depth, at);
        }
        next = past_separator(at);
        if (syntax->is_object[depth])
            next = past_key_and_colon(next, limit);
        if (RARELY(next >= limit))
            return stop(syntax, AFTER_VALUE, depth, at);
        due = AT_VALUE;
        at = next;
    }
}
