/* Finds the parts of a JSON text in place. A tree of a hostile message could take thirty times its
 * size, and Jansson refuses some strings and numbers that real servers send.
 *
 * The functions are for text that the scanner has accepted. On any other they stay within bounds,
 * and that is all. A value that is absent is a span of zeros. */
#pragma once

#include "base/json.h"
#include "base/span.h"
#include "mcp/token.h"

/* `opening` is the value's first byte: '{', '[' or '"'. */
bool json_span_begins(Span value, char opening);

static inline bool span_says(Span span, const char *text)
{
    return span.length == strlen(text) && span.text && memcmp(span.text, text, span.length) == 0;
}

/* Checks what the scanner leaves out: escapes, UTF-8, depth, and that every bracket closes.
 * The result has no white space around it. */
bool span_from_text(const char *text, size_t size, Span *ret);

/* Steps through an array's items, or an object's keys and values in turn. Start with an absent
 * `item`. Returns false after the last. */
bool span_next(Span container, Span *item);

/* Likewise, two at a time. A key keeps its quotes. Start with an absent `value`. */
bool span_next_member(Span object, Span *ret_key, Span *value);

/* Fills `values` with the members that `keys` name. Returns false if parsers could disagree on one
 * of them: it is there twice, in other letter case, as Go accepts it, or with a NUL after it; or
 * the object has a `__proto__`. */
bool span_members(Span object, const char *const *keys, Span *values);

/* The one spelling of a string or a number. False for any other value, and for a very long one. */
bool span_token(Span span, Token *ret);

/* Whether `value` is the string `text`, however it is spelled. */
bool json_span_is(Span value, const char *text);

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
