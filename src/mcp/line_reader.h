/* Gathers a stream into whole lines of checked JSON, for a reader that must see all of a message
 * before any of it passes. */
#pragma once

#include <event2/buffer.h>

#include "mcp/json_span.h"
#include "mcp/scanner.h"

enum {
    LINE_READER_MAX = 32 << 20
};

typedef struct {
    Span json;           /* Absent where there is a problem. */
    const char *problem; /* Such as "it is not JSON", or NULL. */

    /* What a lenient parser would make of a line that is one message, or NULL. */
    const Envelope *envelope;
} Line;

typedef struct {
    void (*take)(void *context, const Line *line); /* Blank lines are left out. */
    void *context;
    Scanner *scanner;
    struct evbuffer *gathered;
    bool is_too_long;
} LineReader;

void line_reader_init(LineReader *reader, void (*take)(void *, const Line *), void *context);
void line_reader_clear(LineReader *reader);

void line_reader_feed(LineReader *reader, const char *bytes, size_t size);

/* The stream has ended, and so has its last line. */
void line_reader_end(LineReader *reader);
