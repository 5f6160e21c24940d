#include "learn/splice.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/yaml_text.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"

typedef struct {
    const Page *page;
    FILE *stream;
    char *text;
    size_t size;
    const char *line_end;
    char *step; /* One level of indentation. */
} Writer;

static size_t line_start(const char *text, size_t at)
{
    while (at && !strchr(LINE_ENDS, text[at - 1]))
        at--;
    return at;
}

/* The indentation of the line that holds `at`. */
static char *indent_at(const char *text, size_t at)
{
    const char *line = text + line_start(text, at);

    return xstrndup(line, strspn(line, BLANKS));
}

static char *find_step(const Page *page)
{
    AUTO_FREE char *top = indent_at(page->text, page->root->items[0].start);

    if (page->root->is_flow && *top)
        return TAKE_PTR(top);
    for (size_t i = 1; i < page->root->count; i += 2) {
        const Piece *value = &page->root->items[i];

        if (value->kind != PIECE_MAP || value->is_flow)
            continue;

        AUTO_FREE char *inner = indent_at(page->text, value->items[0].start);

        if (strlen(inner) > strlen(top))
            return xstrdup(inner + strlen(top));
    }
    return xstrdup("  ");
}

/* A stream in memory fails only for want of that, which the close shows. */
static void put(Writer *writer, const char *text)
{
    (void)fputs(text, writer->stream);
}

static void copy(Writer *writer, size_t start, size_t end)
{
    (void)fwrite(writer->page->text + start, 1, end - start, writer->stream);
}

static void begin(Writer *writer, const Page *page, size_t kept)
{
    const char *first_end = page->text + strcspn(page->text, LINE_ENDS);

    *writer = (Writer){
        .page = page,
        .line_end = *first_end != '\r'     ? "\n"
                    : first_end[1] == '\n' ? "\r\n"
                                           : "\r",
        .step = find_step(page),
    };
    writer->stream = must_have(open_memstream(&writer->text, &writer->size));
    copy(writer, 0, kept);
}

static char *finish(Writer *writer, size_t rest)
{
    put(writer, writer->page->text + rest);
    if (ferror(writer->stream) || fclose(writer->stream) != 0 || !writer->text)
        out_of_memory();
    free(writer->step);
    return writer->text;
}

static void new_line(Writer *writer, const char *indent)
{
    put(writer, writer->line_end);
    put(writer, indent);
}

static void put_text(Writer *writer, const char *text, bool is_key)
{
    bool is_switch = !is_key && (text_equal(text, "true") || text_equal(text, "false"));

    if (is_switch || (!writer->page->root->is_flow && yaml_may_be_plain(text))) {
        put(writer, text);
        return;
    }

    AUTO_JSON json_t *string = yaml_string(text);
    AUTO_FREE char *shown = text_revealed(text);
    AUTO_FREE char *quoted = must_have(
        json_dumps(string, JSON_ENCODE_ANY | (text_equal(shown, text) ? 0 : JSON_ENSURE_ASCII)));

    put(writer, quoted);
}

/* With an `indent`, each member of a map gets a line. */
static void put_flow(Writer *writer, const json_t *value, // NOLINT(misc-no-recursion)
                     const char *indent)
{
    AUTO_FREE char *inner = indent ? xasprintf("%s%s", indent, writer->step) : NULL;
    const char *separator = "";
    const char *key;
    const json_t *member;

    if (json_is_string(value)) {
        put_text(writer, json_string_value(value), false);
        return;
    }
    put(writer, json_is_null(value) ? "null" : json_is_array(value) ? "[" : "{");
    for (size_t i = 0; i < json_array_size(value); i++) {
        put(writer, i ? ", " : "");
        put_flow(writer, json_array_get(value, i), NULL);
    }
    json_object_foreach((json_t *)value, key, member)
    {
        put(writer, separator);
        separator = inner ? "," : ", ";
        if (inner)
            new_line(writer, inner);
        put_text(writer, key, true);
        put(writer, ": ");
        put_flow(writer, member, inner);
    }
    if (indent && json_object_size(value))
        new_line(writer, indent);
    put(writer, json_is_null(value) ? "" : json_is_array(value) ? "]" : "}");
}

static bool takes_lines(const json_t *value)
{
    return json_object_size(value) || json_array_size(value);
}

/* The members or items of `value`, each after a line end. */
static void put_block(Writer *writer, const json_t *value, // NOLINT(misc-no-recursion)
                      const char *indent)
{
    AUTO_FREE char *inner = xasprintf("%s%s", indent, writer->step);
    const char *key;
    const json_t *member;

    for (size_t i = 0; i < json_array_size(value); i++) {
        new_line(writer, indent);
        put(writer, "- ");
        put_flow(writer, json_array_get(value, i), NULL);
    }
    json_object_foreach((json_t *)value, key, member)
    {
        bool is_block = takes_lines(member) && !text_equal(key, "args");

        new_line(writer, indent);
        put_text(writer, key, true);
        put(writer, is_block ? ":" : ": ");
        if (is_block)
            put_block(writer, member, inner);
        else
            put_flow(writer, member, NULL);
    }
}

/* Where the line ends that holds the end of a value. A scalar after | or > takes its line ends. */
static size_t end_of_line(const char *text, size_t at)
{
    if (at > 1 && text[at - 2] == '\r' && text[at - 1] == '\n')
        return at - 2;
    return at && strchr(LINE_ENDS, text[at - 1]) ? at - 1 : at + strcspn(text + at, LINE_ENDS);
}

static char *append_to_block(const Page *page, const Piece *holder, const json_t *more)
{
    size_t at = end_of_line(page->text, holder->end);
    size_t first = holder->items[0].start;
    Writer writer;

    while (holder->kind == PIECE_LIST && first > holder->start &&
           page->text[line_start(page->text, first) +
                      strspn(page->text + line_start(page->text, first), BLANKS)] != '-' &&
           line_start(page->text, first))
        first = line_start(page->text, first) - 1;

    AUTO_FREE char *indent = indent_at(page->text, first);

    begin(&writer, page, at);
    put_block(&writer, more, indent);
    return finish(&writer, at);
}

static char *append_to_flow(const Page *page, const Piece *holder, const char *key,
                            const json_t *value)
{
    const char *text = page->text;
    const Piece *last = holder->count ? &holder->items[holder->count - (key ? 2 : 1)] : NULL;
    size_t at = last ? holder->items[holder->count - 1].end : holder->end - 1;
    AUTO_FREE char *indent =
        last && last->line > holder->line ? indent_at(text, last->start) : NULL;
    size_t line_end = at + strcspn(text + at, LINE_ENDS);
    size_t after = at + strspn(text + at, BLANKS);
    bool has_comma = last && text[after] == ',';
    Writer writer;

    after += has_comma;
    after += strspn(text + after, BLANKS);
    begin(&writer, page, at);
    /* A comment stays beside the item that it is about. */
    if (indent && (text[after] == '#' || strchr(LINE_ENDS, text[after])) && has_comma) {
        copy(&writer, at, line_end);
        at = line_end;
    } else {
        has_comma = false;
        put(&writer, last ? "," : "");
        if (indent && text[after] == '#') {
            copy(&writer, at, line_end);
            at = line_end;
        }
    }
    for (size_t i = 0; i < (key ? 1 : json_array_size(value)); i++) {
        put(&writer, i ? "," : "");
        if (indent)
            new_line(&writer, indent);
        else
            put(&writer, last || i ? " " : "");
        if (key) {
            put_text(&writer, key, true);
            put(&writer, ": ");
        }
        put_flow(&writer, key ? value : json_array_get(value, i), indent);
    }
    put(&writer, has_comma ? "," : "");
    return finish(&writer, at);
}

char *splice_append(const Page *page, const Piece *holder, const char *key, const json_t *value)
{
    AUTO_JSON json_t *member = key ? yaml_pack("{sO}", key, value) : NULL;

    if (holder->is_flow)
        return append_to_flow(page, holder, key, value);
    return append_to_block(page, holder, member ?: value);
}

char *splice_replace(const Page *page, const Piece *map, const Piece *old, const json_t *value)
{
    const Piece *key = old - 1;
    bool is_empty = old->start == old->end;
    AUTO_FREE char *indent = indent_at(page->text, key->start);
    Writer writer;

    if (old->count && memchr(page->text + old->start, '#', old->end - old->start))
        return NULL;
    if (is_empty && !map->is_flow && takes_lines(value)) {
        size_t at = end_of_line(page->text, old->end);

        begin(&writer, page, at);

        AUTO_FREE char *inner = xasprintf("%s%s", indent, writer.step);

        put_block(&writer, value, inner);
        return finish(&writer, at);
    }
    begin(&writer, page, old->start);
    /* A block list may stand right below its key, where nothing else can. */
    if (old->line > key->line && old->start - line_start(page->text, old->start) <= strlen(indent))
        put(&writer, writer.step);
    put(&writer, is_empty ? " " : "");
    put_flow(&writer, value, NULL);
    return finish(&writer, old->end);
}

char *splice_open_alias(const Page *page, const Piece *alias)
{
    return xasprintf("%.*s{<<: %.*s }%s", (int)alias->start, page->text,
                     (int)(alias->end - alias->start), page->text + alias->start,
                     page->text + alias->end);
}
