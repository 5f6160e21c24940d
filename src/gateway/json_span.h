/* Finding values in JSON text that the scanner has accepted, so that a few can be read or replaced
 * and all other bytes pass as they came. A tree would take many times the text's memory, and cannot
 * hold every number and string. On other text these stay within bounds, and that is all.
 *
 * A value that is absent is an empty span. */
#pragma once

#include "base/json.h"
#include "net/http_request.h"

typedef struct {
    const char *at, *end;
    bool is_object;
} JsonWalk;

/* Over an object's members or an array's items. Any other value has none. */
JsonWalk json_walk(Span container);

/* A key keeps its quotes, and is empty in an array. */
bool json_walk_next(JsonWalk *walk, Span *ret_key, Span *ret_value);

/* Whether `value` is the string `text`, however it is spelled. */
bool json_span_is(Span value, const char *text);

static inline bool json_span_begins(Span value, char first)
{
    return value.length > 0 && value.text[0] == first;
}

/* Of several members with that key, the last. */
Span json_span_get(Span object, const char *key);
bool json_span_repeats(Span object, const char *key);

/* Decodes a string, a number or a word. NULL for anything else, and beyond `max_bytes`. */
json_t *json_span_scalar(Span value, size_t max_bytes);

typedef struct {
    Span old; /* Within the text; the edit is left out if this is empty. */
    const char *replacement;
} JsonEdit;

/* The text with two values replaced. The caller frees it. */
char *json_span_edit(Span text, JsonEdit first, JsonEdit second);
