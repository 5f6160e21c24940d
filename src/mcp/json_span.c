#include "mcp/json_span.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"
#include "mcp/scanner.h"

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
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
    const char *end = text + size;
    int depth = 0;

    while (text < end && is_blank(*text))
        text++;
    while (text < end && is_blank(end[-1]))
        end--;
    for (const char *at = text; at < end;) {
        char byte = *at++;

        if (byte == '"' && !(at = check_string(at, end)))
            return false;
        depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        if (depth >= SCANNER_CHECKED_DEPTH)
            return false;
    }
    if (depth != 0 || text == end)
        return false;
    *ret = span_between(text, end);
    return true;
}

static const char *skip_separators(const char *at, const char *end)
{
    while (at < end && (is_blank(*at) || *at == ',' || *at == ':'))
        at++;
    return at;
}

/* `at` is the opening quote. */
static const char *skip_string(const char *at, const char *end)
{
    for (const char *quote = at; (quote = memchr(quote + 1, '"', (size_t)(end - quote - 1)));) {
        const char *first = quote;

        while (first[-1] == '\\')
            first--;
        if ((quote - first) % 2 == 0)
            return quote + 1;
    }
    return end;
}

static const char *skip_value(const char *at, const char *end)
{
    size_t depth = 0;

    while (at < end) {
        bool closes = *at == '}' || *at == ']';

        if (depth == 0 && (closes || *at == ',' || *at == ':' || is_blank(*at)))
            break;
        depth += *at == '{' || *at == '[';
        depth -= closes;
        at = *at == '"' ? skip_string(at, end) : at + 1;
    }
    return at;
}

bool json_span_begins(Span value, char opening)
{
    const char *at = value.length ? skip_separators(value.text, span_end(value)) : NULL;

    return at && at < span_end(value) && *at == opening;
}

bool span_next(Span container, Span *item)
{
    if (!item->text && !json_span_begins(container, '{') && !json_span_begins(container, '['))
        return false;

    const char *end = span_end(container);
    const char *from = item->text ? span_end(*item) : skip_separators(container.text, end) + 1;
    const char *start = skip_separators(from, end);
    const Span next = span_between(start, skip_value(start, end));

    if (next.length)
        *item = next;
    return next.length > 0;
}

bool span_next_member(Span object, Span *ret_key, Span *value)
{
    if ((!value->text && !json_span_begins(object, '{')) || !span_next(object, value))
        return false;
    *ret_key = *value;
    return span_next(object, value);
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
    while (json_span_begins(object, '{') && span_next(object, &item)) {
        if (!span_token(item, &key) || !span_next(object, &item))
            return false;
        /* A JavaScript copy of the object would inherit the members of this one. */
        if (text_equal(key.text, "\"__proto__\""))
            return false;
        for (size_t i = 0; keys[i]; i++) {
            if (!resembles(key.text + 1, keys[i]))
                continue;
            if (values[i].text || !text_starts_with(key.text + 1, keys[i]) ||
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
    if (json_span_begins(span, '"'))
        return token_from_string(ret, span.text + 1, span.length - 2) == TOKEN_OK;
    return span.text && (*span.text == '-' || isdigit((unsigned char)*span.text)) &&
           token_from_number(ret, span.text, span.length) == TOKEN_OK;
}

bool json_span_is(Span value, const char *text)
{
    size_t length = strlen(text);
    Token token;

    if (value.length < length + 2 || value.text[0] != '"')
        return false;
    if (value.length == length + 2)
        return memcmp(value.text + 1, text, length) == 0;
    return value.length <= TOKEN_RAW_MAX && memchr(value.text, '\\', value.length) &&
           token_from_string(&token, value.text + 1, value.length - 2) == TOKEN_OK &&
           strlen(token.text) == length + 2 && memcmp(token.text + 1, text, length) == 0;
}

static size_t find(Span object, const char *key, Span *ret)
{
    size_t count = 0;

    for (Span name, value = {0}; span_next_member(object, &name, &value);) {
        if (json_span_is(name, key)) {
            *ret = value;
            count++;
        }
    }
    return count;
}

Span json_span_get(Span object, const char *key)
{
    Span value = {0};

    find(object, key, &value);
    return value;
}

bool json_span_repeats(Span object, const char *key)
{
    Span value;

    return find(object, key, &value) > 1;
}

json_t *json_span_scalar(Span value, size_t max_bytes)
{
    if (value.length == 0 || value.length > max_bytes || json_span_begins(value, '{') ||
        json_span_begins(value, '['))
        return NULL;
    return json_loadb(value.text, value.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

char *json_span_edit(Span text, JsonEdit first, JsonEdit second)
{
    bool is_reversed = first.old.length && second.old.length && second.old.text < first.old.text;
    const JsonEdit edits[] = {is_reversed ? second : first, is_reversed ? first : second};
    const char *from = text.text;
    size_t size = text.length + 1;

    for (size_t i = 0; i < 2; i++)
        size += edits[i].old.length ? strlen(edits[i].replacement) : 0;

    char *edited = xcalloc(size, 1);
    char *to = edited;

    for (size_t i = 0; i < 2; i++) {
        if (edits[i].old.length == 0)
            continue;
        to = mempcpy(to, from, (size_t)(edits[i].old.text - from));
        to = stpcpy(to, edits[i].replacement);
        from = edits[i].old.text + edits[i].old.length;
    }
    memcpy(to, from, (size_t)(text.text + text.length - from));
    return edited;
}
