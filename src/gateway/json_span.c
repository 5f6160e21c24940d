#include "gateway/json_span.h"

#include <string.h>

#include "base/alloc.h"
#include "mcp/token.h"

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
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

JsonWalk json_walk(Span container)
{
    if (container.length == 0)
        return (JsonWalk){0};

    const char *end = container.text + container.length;
    const char *at = skip_separators(container.text, end);

    if (at == end || (*at != '{' && *at != '['))
        return (JsonWalk){0};
    return (JsonWalk){at + 1, end, *at == '{'};
}

static Span take_value(JsonWalk *walk)
{
    const char *start = skip_separators(walk->at, walk->end);

    walk->at = skip_value(start, walk->end);
    return (Span){start, (size_t)(walk->at - start)};
}

bool json_walk_next(JsonWalk *walk, Span *ret_key, Span *ret_value)
{
    *ret_key = walk->is_object ? take_value(walk) : (Span){0};
    *ret_value = take_value(walk);
    return ret_value->length > 0;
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
    JsonWalk walk = json_walk(object);
    size_t count = 0;

    for (Span name, value; json_walk_next(&walk, &name, &value);) {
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
