#include "learn/pieces.h"

#include <yaml.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/document.h"
#include "policy/encoding.h"

/* libyaml counts lines and characters. Its marks only move forwards, and so does this. */
typedef struct {
    yaml_parser_t parser;
    const char *text;
    size_t offset, line, column;
} Reader;

static size_t break_length(const char *at)
{
    static const char *const breaks[] = {"\r\n", "\r", "\n", "\xc2\x85", "\u2028", "\u2029"};

    for (size_t i = 0; i < ARRAY_LEN(breaks); i++)
        if (text_starts_with(at, breaks[i]))
            return strlen(breaks[i]);
    return 0;
}

static size_t offset_of(Reader *reader, yaml_mark_t mark)
{
    while (
        reader->text[reader->offset] &&
        (reader->line < mark.line || (reader->line == mark.line && reader->column < mark.column))) {
        size_t length = break_length(reader->text + reader->offset);

        reader->line += length > 0;
        reader->column = length ? 0 : reader->column + 1;
        reader->offset += length ?: 1;
        while ((reader->text[reader->offset] & 0xc0) == 0x80)
            reader->offset++;
    }
    return reader->offset;
}

/* Returns 1 for a piece, 0 at the end of the list or map around it, which `piece->end` then tells,
 * and -1 on failure. */
static int read_piece(Reader *reader, size_t depth, Piece *piece) // NOLINT(misc-no-recursion)
{
    __attribute__((cleanup(yaml_event_delete))) yaml_event_t event = {0};

    do {
        yaml_event_delete(&event);
        if (depth > DOCUMENT_MAX_DEPTH || !yaml_parser_parse(&reader->parser, &event))
            return -1;
    } while (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT ||
             event.type == YAML_DOCUMENT_END_EVENT);
    *piece =
        (Piece){.start = offset_of(reader, event.start_mark), .line = event.start_mark.line + 1};
    if (event.type != YAML_SEQUENCE_START_EVENT && event.type != YAML_MAPPING_START_EVENT) {
        piece->end = offset_of(reader, event.end_mark);
        piece->kind = event.type == YAML_ALIAS_EVENT ? PIECE_ALIAS : PIECE_SCALAR;
        if (event.type == YAML_SCALAR_EVENT)
            piece->text = xstrdup((const char *)event.data.scalar.value);
        return event.type == YAML_SCALAR_EVENT || event.type == YAML_ALIAS_EVENT;
    }
    piece->kind = event.type == YAML_MAPPING_START_EVENT ? PIECE_MAP : PIECE_LIST;
    piece->is_flow = piece->kind == PIECE_MAP
                         ? event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                         : event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    for (;;) {
        Piece item = {0};
        int result = read_piece(reader, depth + 1, &item);

        if (result != 0 || piece->is_flow)
            piece->end = item.end;
        if (result == 0)
            return 1;
        *LIST_APPEND(piece) = item;
        if (result < 0)
            return -1;
    }
}

/* What JSON allows and libyaml does not, replaced by as many characters that it takes. */
static void tame_json(char *text)
{
    if (text[strspn(text, " \t\r\n")] != '{')
        return;
    for (char *at = text; *at; at++) {
        if (*at == '\t')
            *at = ' ';
        else if (strncasecmp(at, "\\ud", 3) == 0)
            at[2] = '1';
    }
}

bool pieces_read(const char *text, Piece *ret)
{
    Reader reader = {.text = text};
    int result = 1;

    while (text_starts_with(text + reader.offset, BYTE_ORDER_MARK))
        reader.offset += strlen(BYTE_ORDER_MARK);

    AUTO_FREE char *source = xstrdup(text + reader.offset);

    tame_json(source);
    if (!yaml_parser_initialize(&reader.parser))
        out_of_memory();
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)source, strlen(source));
    for (*ret = (Piece){0}; result > 0 && ret->kind != PIECE_MAP;) {
        piece_clear(ret);
        result = read_piece(&reader, 0, ret);
    }
    yaml_parser_delete(&reader.parser);
    return result > 0;
}

void piece_clear(Piece *piece) // NOLINT(misc-no-recursion)
{
    for (size_t i = 0; i < piece->count; i++)
        piece_clear(&piece->items[i]);
    free(piece->items);
    free(piece->text);
    memset(piece, 0, sizeof *piece);
}

const Piece *piece_find(const Piece *map, const char *key)
{
    for (size_t i = 0; i + 1 < map->count; i += 2)
        if (map->items[i].text && text_equal(map->items[i].text, key))
            return &map->items[i + 1];
    return NULL;
}
