#include "gateway/lines.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "gateway/post.h"
#include "mcp/json_span.h"
#include "mcp/scanner.h"
#include "mcp/spool.h"

struct Lines {
    uint64_t max_bytes;
    MessageFunction *on_message;
    void *context;
    Scanner *scanner;
    struct evbuffer *line;
    bool is_unfit;
};

Lines *lines_new(uint64_t max_bytes, MessageFunction *on_message, void *context)
{
    Lines *lines = xcalloc(1, sizeof *lines);

    *lines =
        (Lines){max_bytes, on_message, context, scanner_new(), must_have(evbuffer_new()), false};
    return lines;
}

void lines_free(Lines *lines)
{
    if (!lines)
        return;
    scanner_free(lines->scanner);
    evbuffer_free(lines->line);
    free(lines);
}

static void deliver(const Lines *lines, Span text, const Envelope *envelope)
{
    if (envelope->has_method || envelope->has_outcome)
        lines->on_message(lines->context, text, envelope);
}

static void end_line(Lines *lines)
{
    size_t size = evbuffer_get_length(lines->line);
    const Span text = {size ? must_have(evbuffer_pullup(lines->line, -1)) : "", size};

    if (scanner_has_lone_message(lines->scanner)) {
        deliver(lines, text, scanner_envelope(lines->scanner));
    } else if (scanner_may_be_json(lines->scanner) && json_span_begins(text, '[')) {
        Envelope envelope;
        size_t left = POST_BATCH_MAX; /* No client's was longer. */

        for (Span item = {0}; left > 0 && span_next(text, &item); left--)
            if (json_span_begins(item, '{') && envelope_read(item, &envelope))
                deliver(lines, item, &envelope);
    }
    (void)evbuffer_drain(lines->line, size);
    scanner_next_line(lines->scanner);
    lines->is_unfit = false;
}

/* A line that is too long is still scanned, since its id may come last. */
static void add_piece(Lines *lines, char *piece, size_t size)
{
    size_t kept = evbuffer_get_length(lines->line);

    /* White space in JSON, but the end of a line in an event stream. */
    for (char *at = piece; (at = memchr(at, '\r', (size_t)(piece + size - at)));)
        *at = ' ';
    for (size_t at = 0, used = 0; at < size; at += used)
        scanner_feed(lines->scanner, piece + at, size - at, &used);
    /* A NUL is JSON nowhere, though the scanner does not look for one within strings. */
    lines->is_unfit |= kept + size > lines->max_bytes || memchr(piece, '\0', size);
    if (lines->is_unfit || !scanner_may_be_json(lines->scanner))
        (void)evbuffer_drain(lines->line, kept);
    else
        buffer_add(lines->line, piece, size);
}

void lines_feed(Lines *lines, char *bytes, size_t size)
{
    for (char *end = bytes + size; bytes < end;) {
        char *newline = memchr(bytes, '\n', (size_t)(end - bytes));

        add_piece(lines, bytes, (size_t)((newline ?: end) - bytes));
        if (!newline)
            return;
        end_line(lines);
        bytes = newline + 1;
    }
}
