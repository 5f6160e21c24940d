/* A stretch of bytes that belong to someone else, and need not end with a NUL. */
#pragma once

#include <string.h>

typedef struct {
    const char *text;
    size_t length;
} Span;

static inline Span span_of(const char *text)
{
    return (Span){text, strlen(text)};
}

static inline Span span_between(const char *start, const char *end)
{
    return (Span){start, (size_t)(end - start)};
}

static inline const char *span_end(Span span)
{
    return span.text + span.length;
}
