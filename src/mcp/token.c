#include "mcp/token.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
    SPELLING_MAX = sizeof "\\u0000"
};

static int hex_digit(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    if (digit >= 'a' && digit <= 'f')
        return digit - 'a' + 10;
    if (digit >= 'A' && digit <= 'F')
        return digit - 'A' + 10;
    return -1;
}

/* The value of a \uXXXX at `at`, or -1. */
static int32_t utf16_unit(const char *at, const char *end)
{
    int32_t unit = 0;

    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    for (int i = 2; i < 6; i++) {
        int digit = hex_digit(at[i]);

        if (digit < 0)
            return -1;
        unit = unit * 16 + digit;
    }
    return unit;
}

/* Moves past the escape at *at and gives its code point, or -1. */
static int32_t read_escape(const char **at, const char *end)
{
    static const char names[] = "\"\\/bfnrt";
    static const char values[] = "\"\\/\b\f\n\r\t";
    const char *name = end - *at >= 2 ? memchr(names, (*at)[1], sizeof names - 1) : NULL;

    if (name) {
        *at += 2;
        return values[name - names];
    }

    int32_t high = utf16_unit(*at, end);

    if (high < 0)
        return -1;
    *at += 6;

    int32_t low = utf16_unit(*at, end);

    if (high < 0xd800 || high > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return high;
    *at += 6;
    return 0x10000 + (high - 0xd800) * 0x400 + (low - 0xdc00);
}

static size_t spell(uint32_t point, char out[SPELLING_MAX])
{
    static const uint32_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};

    if (point == '"' || point == '\\') {
        out[0] = '\\';
        out[1] = (char)point;
        return 2;
    }
    /* Half a surrogate pair has no UTF-8 form. */
    if (point < 0x20 || (point >= 0xd800 && point <= 0xdfff)) {
        text_format(out, SPELLING_MAX, "\\u%04x", point);
        return 6;
    }

    size_t length = 1 + (size_t)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    for (size_t i = length - 1; i > 0; i--, point >>= 6)
        out[i] = (char)(0x80 | (point & 0x3f));
    out[0] = (char)(lead[length] | point);
    return length;
}

TokenResult token_from_string(Token *token, const char *raw, size_t length)
{
    const char *end = raw + length;
    size_t used = 1;

    token->text[0] = '\0';
    while (raw < end) {
        char spelling[SPELLING_MAX] = {*raw};
        size_t size = 1;

        if ((unsigned char)*raw < 0x20)
            return TOKEN_INVALID;
        if (*raw == '\\') {
            int32_t point = read_escape(&raw, end);

            if (point < 0)
                return TOKEN_INVALID;
            size = spell((uint32_t)point, spelling);
        } else {
            raw++;
        }
        if (used + size >= TOKEN_MAX)
            return TOKEN_TOO_LONG;
        for (size_t i = 0; i < size; i++)
            token->text[used++] = spelling[i];
    }
    token->text[0] = '"';
    token->text[used] = '"';
    token->text[used + 1] = '\0';
    return TOKEN_OK;
}

TokenResult token_from_number(Token *token, const char *raw, size_t length)
{
    const double exact_limit = 9007199254740992.0; /* 2^53 */

    token->text[0] = '\0';
    if (length > TOKEN_MAX)
        return TOKEN_TOO_LONG;
    memcpy(token->text, raw, length);
    token->text[length] = '\0';
    if (!strpbrk(token->text, ".eE") && !text_equal(token->text, "-0"))
        return TOKEN_OK;

    double value = strtod(token->text, NULL);

    if (value >= -exact_limit && value <= exact_limit && (double)(long long)value == value)
        text_format(token->text, sizeof token->text, "%lld", (long long)value);
    return TOKEN_OK;
}

bool token_of_other_type(Token *token, const char *spelled)
{
    if (spelled[0] != '"')
        return text_format(token->text, sizeof token->text, "\"%s\"", spelled);
    return text_format(token->text, sizeof token->text, "%.*s", (int)strlen(spelled) - 2,
                       spelled + 1);
}
