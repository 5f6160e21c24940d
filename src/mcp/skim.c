/* The scanner can stop at any byte, so it keeps its state in memory and asks for it at every step.
 * Here the state is the place in the code. Each `past_` function takes a byte before `end`, and
 * gives the byte after a whole token. It gives `end` for all else, so one test covers bounds and
 * grammar. */
#include "mcp/skim.h"

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static const char *past_digits(const char *at, const char *end)
{
    if (!is_digit(*at))
        return end;
    do
        at++;
    while (at != end && is_digit(*at));
    return at;
}

static const char *past_number(const char *at, const char *end)
{
    if (*at == '-' && ++at == end)
        return end;
    at = *at == '0' ? at + 1 : past_digits(at, end);
    if (at != end && *at == '.' && ++at != end)
        at = past_digits(at, end);
    if (at == end || (*at != 'e' && *at != 'E'))
        return at;
    if (++at != end && (*at == '+' || *at == '-'))
        at++;
    return at == end ? end : past_digits(at, end);
}

static const char *past_word(const char *at, const char *end, const char *word)
{
    size_t length = strlen(word);

    return (size_t)(end - at) > length && memcmp(at, word, length) == 0 ? at + length : end;
}

static const char *past_string(const char *at, const char *end)
{
    const char *quote = find_closing_quote(at + 1, end);

    return quote == end ? end : quote + 1;
}

/* Python's json module writes a space after each comma and colon. */
static const char *past_separator(const char *at, const char *end)
{
    if (++at != end && RARELY(*at == ' '))
        at++;
    return at;
}

static const char *past_key_and_colon(const char *at, const char *end)
{
    at = *at == '"' ? past_string(at, end) : end;
    return at != end && *at == ':' ? past_separator(at, end) : end;
}

/* A value with nothing nested in it. */
static const char *past_leaf(const char *at, const char *end)
{
    if (*at == '"')
        return past_string(at, end);
    if (*at == '-' || is_digit(*at))
        return past_number(at, end);
    if (*at == '{')
        return past_word(at, end, "{}");
    if (*at == '[')
        return past_word(at, end, "[]");
    if (*at == 't')
        return past_word(at, end, "true");
    return *at == 'f' ? past_word(at, end, "false") : past_word(at, end, "null");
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
    SyntaxState due = syntax->state;
    uint64_t depth = syntax->depth;

    for (;;) {
        const char *next = past_leaf(at, end);

        if (next == end) {
            bool is_object = *at == '{';

            next = is_object || *at == '[' ? at + 1 : end;
            if (next != end && is_object)
                next = past_key_and_colon(next, end);
            if (RARELY(next == end || depth == SCANNER_CHECKED_DEPTH))
                return stop(syntax, due, depth, at);
            syntax->is_object[++depth] = is_object;
            due = is_object ? AT_VALUE : AT_FIRST_VALUE;
            at = next;
            continue;
        }
        for (at = next; *at != ','; at++, depth--) {
            if (RARELY(*at != (syntax->is_object[depth] ? '}' : ']') || depth == outer_depth ||
                       at + 1 == end))
                return stop(syntax, AFTER_VALUE, depth, at);
        }
        next = past_separator(at, end);
        if (next != end && syntax->is_object[depth])
            next = past_key_and_colon(next, end);
        if (RARELY(next == end))
            return stop(syntax, AFTER_VALUE, depth, at);
        due = AT_VALUE;
        at = next;
    }
}
