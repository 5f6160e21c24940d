#include "policy/syntax/jsonc.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

#define DIGITS "0123456789"

typedef struct {
    Tree *tree;
    const char *text;
    size_t at;
    const char *last_line_feed; /* NULL for none. */
    Error *err;
} Parser;

static int fail_at(const Parser *parser, size_t at, const char *problem)
{
    return tree_error(parser->tree, at, parser->text[at] ? problem : "the file ends too early",
                      parser->err);
}

static int fail(const Parser *parser, const char *problem)
{
    return fail_at(parser, parser->at, problem);
}

/* VS Code also ends such a comment at U+2028 and U+2029, and Zed and Gemini only at a line feed. So
 * what follows one of those could be a remark to us and a command to the client, or the reverse. */
static int skip_line_comment(Parser *parser)
{
    static const char *const separators[] = {"\u2028", "\u2029"};
    const char *start = parser->text + parser->at;
    size_t length = strcspn(start, "\r\n");
    bool is_unclear = start[length] == '\r' && start[length + 1] != '\n' &&
                      parser->last_line_feed && parser->last_line_feed > start;

    for (size_t i = 0; i < ARRAY_LEN(separators); i++)
        is_unclear |= memmem(start, length, separators[i], strlen(separators[i])) != NULL;
    if (is_unclear)
        return fail(parser, "clients differ on where this comment ends: it holds U+2028, U+2029 "
                            "or a CR without its LF");
    parser->at += length;
    return 0;
}

static int skip_space(Parser *parser)
{
    for (;;) {
        parser->at += strspn(parser->text + parser->at, " \t\r\n");

        const char *here = parser->text + parser->at;

        if (text_starts_with(here, "//")) {
            if (skip_line_comment(parser) < 0)
                return -1;
        } else if (text_starts_with(here, "/*")) {
            const char *end = strstr(here + 2, "*/");

            if (!end)
                return fail(parser, "this comment is never closed");
            parser->at += (size_t)(end + 2 - here);
        } else {
            return 0;
        }
    }
}

/* Starts at the backslash. */
static int read_escape(Parser *parser, char **to)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *here = parser->text + parser->at;
    const char *letter = here[1] ? strchr(letters, here[1]) : NULL;
    unsigned point = 0;
    unsigned low = 0;

    if (letter) {
        *(*to)++ = meanings[letter - letters];
        parser->at += 2;
        return 0;
    }
    if (here[1] != 'u' || !hex_read(here + 2, 4, &point))
        return fail(parser, "this is not an escape; write a backslash as \\\\");
    parser->at += 6;
    if ((point & 0xfc00) == 0xd800 && text_starts_with(here + 6, "\\u") &&
        hex_read(here + 8, 4, &low) && (low & 0xfc00) == 0xdc00) {
        point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
        parser->at += 6;
    }
    *to = utf8_put(*to, point);
    return 0;
}

static int read_string(Parser *parser, char **ret)
{
    const char *text = parser->text;
    size_t end = parser->at + 1;

    for (; text[end] != '"'; end += text[end] == '\\' && text[end + 1] ? 2 : 1) {
        if (text[end] == '\n' || text[end] == '\r')
            return fail(parser, "this string is not closed on its line");
        if ((unsigned char)text[end] < ' ')
            return fail_at(parser, end, "a control character in a string must be an escape");
    }

    AUTO_FREE char *string = xcalloc(end - parser->at, 1);
    char *to = string;

    for (parser->at++; parser->at < end;) {
        if (text[parser->at] != '\\')
            *to++ = text[parser->at++];
        else if (read_escape(parser, &to) < 0)
            return -1;
    }
    parser->at++;
    *ret = TAKE_PTR(string);
    return 0;
}

/* 0 where no number, true, false or null starts here. */
static size_t word_length(const char *start)
{
    static const char *const names[] = {"true", "false", "null"};
    const char *at = start + (*start == '-');

    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (text_starts_with(start, names[i]))
            return strlen(names[i]);
    if (!isdigit((unsigned char)*at))
        return 0;
    at += *at == '0' ? 1 : strspn(at, DIGITS);
    if (*at == '.' && isdigit((unsigned char)at[1]))
        at += 1 + strspn(at + 1, DIGITS);
    if (*at == 'e' || *at == 'E') {
        const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');

        if (isdigit((unsigned char)*digits))
            at = digits + strspn(digits, DIGITS);
    }
    return (size_t)(at - start);
}

static int read_word(Parser *parser, Value *value)
{
    size_t length = word_length(parser->text + parser->at);

    if (!length)
        return fail(parser, "a value is expected here; text goes in straight double quotes");
    value->text = xstrndup(parser->text + parser->at, length);
    parser->at += length;
    return 0;
}

static int read_value(Parser *parser, unsigned depth, Value **ret);

static int read_child(Parser *parser, unsigned depth, Value *parent)
{
    AUTO_FREE char *key = NULL;
    size_t start = parser->at;
    Value *child = NULL;

    if (parent->kind == VALUE_MAP) {
        if (parser->text[start] != '"')
            return fail(parser, "a key in straight double quotes is expected here");
        if (read_string(parser, &key) < 0 || skip_space(parser) < 0)
            return -1;
        if (parser->text[parser->at] != ':')
            return fail(parser, "':' is expected here");
        parser->at++;
    }
    if (skip_space(parser) < 0 || read_value(parser, depth + 1, &child) < 0)
        return -1;
    child->member_start = child->name_start = start;
    if (key)
        value_put(parent, TAKE_PTR(key), child);
    else
        value_append(parent, child);
    return 0;
}

static int read_children(Parser *parser, unsigned depth, Value *parent)
{
    char closer = parent->kind == VALUE_MAP ? '}' : ']';
    size_t comma = 0;

    if (depth == TREE_MAX_DEPTH)
        return fail(parser, "the values are nested too deeply");
    do {
        parser->at++; /* Past the opening bracket, or a comma. */
        if (skip_space(parser) < 0)
            return -1;
        if (parser->text[parser->at] == closer) {
            parser->tree->trailing_comma = parser->tree->trailing_comma ?: comma;
            break;
        }
        if (read_child(parser, depth, parent) < 0 || skip_space(parser) < 0)
            return -1;
        comma = parser->at;
    } while (parser->text[parser->at] == ',');
    if (parser->text[parser->at] != closer)
        return fail(parser,
                    closer == '}' ? "',' or '}' is expected here" : "',' or ']' is expected here");
    parser->at++;
    return 0;
}

static int read_value(Parser *parser, unsigned depth, Value **ret)
{
    char first = parser->text[parser->at];
    ValueKind kind = first == '{'   ? VALUE_MAP
                     : first == '[' ? VALUE_LIST
                     : first == '"' ? VALUE_STRING
                                    : VALUE_WORD;
    Value *value = NULL;

    if (tree_add(parser->tree, kind, parser->at, &value, parser->err) < 0)
        return -1;

    int result = kind == VALUE_STRING ? read_string(parser, &value->text)
                 : kind == VALUE_WORD ? read_word(parser, value)
                                      : read_children(parser, depth, value);

    value->end = parser->at;
    *ret = value;
    return result;
}

int jsonc_parse(const char *text, size_t size, const char *name, Tree *tree, Error *err)
{
    Parser parser = {
        .tree = tree, .text = text, .last_line_feed = memrchr(text, '\n', size), .err = err};

    if (tree_begin(tree, text, size, name, &parser.at, err) < 0 || skip_space(&parser) < 0)
        return -1;
    if (parser.at == size)
        return tree_add(tree, VALUE_MAP, size, &tree->root, err);
    if (read_value(&parser, 0, &tree->root) < 0 || skip_space(&parser) < 0)
        return -1;
    return parser.at == size ? 0 : fail(&parser, "more follows the file's one value");
}
