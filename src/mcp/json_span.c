#include "mcp/json_span.h"

#include <ctype.h>

#include "base/text.h"
#include "mcp/scanner.h"

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\t';
}

static size_t escape_length(const char *at, const char *end)
{
    if (end - at >= 2 && at[1] && strchr("\"\\/bfnrt", at[1]))
        return 2;
    if (end - at < 6 || at[1] != 'u')
        return 0;
    for (int i = 2; i < 6; i++)
        if (!isxdigit((unsigned char)at[i]))
            return 0;
    return 6;
}

/* From just after a string's opening quote to just after its closing one; NULL if it is broken. */
static const char *check_string(const char *at, const char *end)
{
    while (at < end && *at != '"') {
        unsigned char byte = (unsigned char)*at;
        size_t length = byte >= 0x20;
        uint32_t point;

        if (byte == '\\')
            length = escape_length(at, end);
        else if (byte >= 0x80)
            length = text_character(at, (size_t)(end - at), &point);
        if (length == 0)
            return NULL;
        at += length;
    }
    return at < end ? at + 1 : NULL;
}

bool span_from_text(const char *text, size_t size, Span *ret)
{
    Span span = {text, text + size};
    int depth = 0;

    while (span.start < span.end && is_space(*span.start))
        span.start++;
    while (span.start < span.end && is_space(span.end[-1]))
        span.end--;
    for (const char *at = span.start; at < span.end;) {
        char byte = *at++;

        if (byte == '"' && !(at = check_string(at, span.end)))
            return false;
        depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        if (depth >= SCANNER_CHECKED_DEPTH)
            return false;
    }
    if (depth != 0 || span.start == span.end)
        return false;
    *ret = span;
    return true;
}

static const char *skip_string(const char *at)
{
    for (at++; *at != '"'; at++)
        at += *at == '\\';
    return at + 1;
}

static const char *skip_value(const char *at)
{
    int depth = 0;

    if (!strchr("{[\"", *at)) {
        while (!strchr(",]} \t", *at))
            at++;
        return at;
    }
    do {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at = *at == '"' ? skip_string(at) : at + 1;
    } while (depth > 0);
    return at;
}

bool span_next(Span container, Span *item)
{
    const char *at = item->start ? item->end : container.start + 1;

    while (is_space(*at) || *at == ',' || *at == ':')
        at++;
    if (at == container.end - 1)
        return false;
    *item = (Span){at, skip_value(at)};
    return true;
}

/* Whether a lenient parser could take the spelled key, after its opening quote, for `key`. */
static bool resembles(const char *spelled, const char *key)
{
    static const char long_s[] = "\u017f";
    static const char kelvin[] = "\u212a";

    for (; *key; key++) {
        int letter = tolower((unsigned char)*key);

        if (tolower((unsigned char)*spelled) == letter)
            spelled++;
        else if (letter == 's' && text_starts_with(spelled, long_s))
            spelled += strlen(long_s);
        else if (letter == 'k' && text_starts_with(spelled, kelvin))
            spelled += strlen(kelvin);
        else
            return false;
    }
    return text_equal(spelled, "\"") || text_starts_with(spelled, "\\u0000");
}

bool span_members(Span object, const char *const *keys, Span *values)
{
    Span item = {0};
    Token key;

    for (size_t i = 0; keys[i]; i++)
        values[i] = (Span){0};
    while (span_is(object, '{') && span_next(object, &item)) {
        if (!span_token(item, &key) || !span_next(object, &item))
            return false;
        /* A JavaScript copy of the object would inherit the members of this one. */
        if (text_equal(key.text, "\"__proto__\""))
            return false;
        for (size_t i = 0; keys[i]; i++) {
            if (!resembles(key.text + 1, keys[i]))
                continue;
            if (values[i].start || !text_starts_with(key.text + 1, keys[i]) ||
                strlen(key.text) != strlen(keys[i]) + 2)
                return false;
            values[i] = item;
        }
    }
    return true;
}

bool span_token(Span span, Token *ret)
{
    ret->text[0] = '\0';
    if (span_is(span, '"'))
        return token_from_string(ret, span.start + 1, span_size(span) - 2) == TOKEN_OK;
    return span.start && (*span.start == '-' || isdigit((unsigned char)*span.start)) &&
           token_from_number(ret, span.start, span_size(span)) == TOKEN_OK;
}
