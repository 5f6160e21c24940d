/* Finds the parts of a JSON text in place. A tree of a hostile message could take thirty times its
 * size, and Jansson refuses some strings and numbers that real servers send. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "mcp/token.h"

/* One value's bytes, with no white space around them. `start` is NULL for a value that is absent.
 */
typedef struct {
    const char *start, *end;
} Span;

static inline size_t span_size(Span span)
{
    return (size_t)(span.end - span.start);
}

/* `opening` is the value's first byte: '{', '[' or '"'. */
static inline bool span_is(Span span, char opening)
{
    return span.start && *span.start == opening;
}

static inline bool span_says(Span span, const char *text)
{
    return span.start && span_size(span) == strlen(text) &&
           memcmp(span.start, text, strlen(text)) == 0;
}

/* Checks what the scanner leaves out: escapes, UTF-8, depth, and that every bracket closes.
 * The functions below take only spans of a text that has passed both. */
bool span_from_text(const char *text, size_t size, Span *ret);

/* Steps through an array's items, or an object's keys and values in turn. Start with an absent
 * `item`. Returns false after the last. */
bool span_next(Span container, Span *item);

/* Fills `values` with the members that `keys` name. Returns false if parsers could disagree on one
 * of them: it is there twice, in other letter case, as Go accepts it, or with a NUL after it; or
 * the object has a `__proto__`. */
bool span_members(Span object, const char *const *keys, Span *values);

/* The one spelling of a string or a number. False for any other value, and for a very long one. */
bool span_token(Span span, Token *ret);
