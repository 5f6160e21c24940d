#include "mcp/line_reader.h"

#include <string.h>

#include "base/alloc.h"
#include "mcp/spool.h"

void line_reader_init(LineReader *reader, void (*take)(void *, const Line *), void *context)
{
    *reader = (LineReader){
        .take = take,
        .context = context,
        .scanner = scanner_new(),
        .gathered = must_have(evbuffer_new()),
    };
}

void line_reader_clear(LineReader *reader)
{
    scanner_free(reader->scanner);
    evbuffer_free(reader->gathered);
}

static void drain(LineReader *reader)
{
    evbuffer_drain(reader->gathered, evbuffer_get_length(reader->gathered));
}

/* The scanner goes on past the limit, since the id that an error needs may come last. */
static void gather(LineReader *reader, const char *bytes, size_t size)
{
    if (size > LINE_READER_MAX - evbuffer_get_length(reader->gathered)) {
        reader->is_too_long = true;
        drain(reader);
    }
    if (!reader->is_too_long)
        buffer_add(reader->gathered, bytes, size);
    for (size_t used = 0; size > 0; bytes += used, size -= used)
        scanner_feed(reader->scanner, bytes, size, &used);
}

/* To Python and to Node's readline a carriage return ends a line, so one within a line could hide a
 * second message there. Returns whether the line holds more than white space. */
static bool blank_out_returns(char *text, size_t size)
{
    bool has_text = false;

    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\r')
            text[i] = ' ';
        has_text = has_text || (text[i] != ' ' && text[i] != '\t');
    }
    return has_text;
}

void line_reader_end(LineReader *reader)
{
    size_t size = evbuffer_get_length(reader->gathered);
    char *text = size ? must_have(evbuffer_pullup(reader->gathered, -1)) : NULL;
    Line line = {0};

    if (scanner_has_lone_message(reader->scanner))
        line.envelope = scanner_envelope(reader->scanner);
    if (reader->is_too_long || blank_out_returns(text, size)) {
        if (reader->is_too_long)
            line.problem = "it is longer than 32M";
        else if (!scanner_may_be_json(reader->scanner) || !span_from_text(text, size, &line.json))
            line.problem = "it is not valid JSON";
        reader->take(reader->context, &line);
    }
    drain(reader);
    reader->is_too_long = false;
    scanner_next_line(reader->scanner);
}

void line_reader_feed(LineReader *reader, const char *bytes, size_t size)
{
    const char *newline;

    while ((newline = memchr(bytes, '\n', size))) {
        gather(reader, bytes, (size_t)(newline - bytes));
        line_reader_end(reader);
        size -= (size_t)(newline + 1 - bytes);
        bytes = newline + 1;
    }
    gather(reader, bytes, size);
}
