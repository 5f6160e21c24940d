#include "policy/document.h"

#include <sys/param.h>
#include <yaml.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    NODE_WEIGHT = 64,
    MAX_WEIGHT = 32 * 1024 * 1024,
    KEY_SHOWN_BYTES = 80,
};

typedef struct {
    const char *name;
    Document document;
    Node *open[DOCUMENT_MAX_DEPTH]; /* The lists and maps that have not ended yet. */
    size_t depth;
    size_t weight;
    json_t *anchors; /* From a name to its index in document.all. */
} Builder;

bool node_is_null(const Node *node)
{
    static const char *const words[] = {"", "~", "null", "Null", "NULL", NULL};

    return node->kind == NODE_TEXT && node->is_plain && text_is_one_of(node->text, words);
}

int key_shown_length(const char *key)
{
    return (int)MIN(strcspn(key, "=:"), (size_t)KEY_SHOWN_BYTES);
}

static void nodes_add(Nodes *nodes, Node *node)
{
    nodes->items = array_grow(nodes->items, nodes->count, sizeof(Node *));
    nodes->items[nodes->count++] = node;
}

static int fail_at(const Builder *builder, yaml_mark_t mark, const char *problem, Error *err)
{
    return error_set(err, EINVAL, "%s:%zu:%zu: %s", builder->name, mark.line + 1, mark.column + 1,
                     problem);
}

static bool is_merge_key(const Node *key)
{
    return key->is_plain && text_equal(key->text, "<<");
}

/* Adds the entries of `from` that `map` lacks. */
static bool merge_into(Node *map, const Node *from, json_t *seen)
{
    if (from->kind != NODE_MAP)
        return false;
    for (size_t i = 0; i < from->children.count; i += 2) {
        Node *key = from->children.items[i];

        if (json_object_get(seen, key->text))
            continue;
        json_put(seen, key->text, json_integer(key->line));
        nodes_add(&map->children, key);
        nodes_add(&map->children, from->children.items[i + 1]);
    }
    return true;
}

static int finish_map(const Builder *builder, Node *map, Error *err)
{
    AUTO_JSON json_t *seen = json_new_object();
    AUTO_FREE Node **written = map->children.items;
    size_t count = map->children.count;
    const Node *merged = NULL;

    map->children = (Nodes){0};
    for (size_t i = 0; i < count; i += 2) {
        Node *key = written[i];

        if (key->kind != NODE_TEXT)
            return error_set(err, EINVAL, "%s:%u:%u: a key must be text", builder->name, key->line,
                             key->column);

        const json_t *first = json_object_get(seen, key->text);

        if (first) {
            error_fill(err, EINVAL, "%s:%u:%u: duplicate key '%.*s', first on line %lld",
                       builder->name, key->line, key->column, key_shown_length(key->text),
                       key->text, json_integer_value(first));
            return error_mend(err, "join the two, or remove one");
        }
        json_put(seen, key->text, json_integer(key->line));
        if (is_merge_key(key)) {
            merged = written[i + 1];
        } else {
            nodes_add(&map->children, key);
            nodes_add(&map->children, written[i + 1]);
        }
    }

    bool merges = !merged || merged->kind == NODE_LIST || merge_into(map, merged, seen);

    for (size_t i = 0; merged && merged->kind == NODE_LIST && i < merged->children.count; i++)
        merges = merges && merge_into(map, merged->children.items[i], seen);
    if (!merges)
        return error_set(err, EINVAL, "%s:%u:%u: '<<' takes a map, or a list of maps",
                         builder->name, merged->line, merged->column);
    return 0;
}

/* Hands a complete node to the list or map around it. */
static int attach(Builder *builder, Node *node, yaml_mark_t mark, Error *err)
{
    if (builder->depth) {
        Node *parent = builder->open[builder->depth - 1];

        nodes_add(&parent->children, node);
        parent->weight += node->weight;
        parent->height = MAX(parent->height, node->height + 1);
    } else if (!node_is_null(node)) {
        if (builder->document.root)
            return fail_at(builder, mark, "the file holds a second document, after '---'", err);
        builder->document.root = node;
    }
    return 0;
}

static int check_bounds(Builder *builder, const Node *node, yaml_mark_t mark, Error *err)
{
    builder->weight += node->weight;
    if (builder->weight > MAX_WEIGHT)
        return fail_at(builder, mark, "too many values, with each alias written out", err);
    if (builder->depth + node->height > DOCUMENT_MAX_DEPTH)
        return fail_at(builder, mark, "the nesting is deeper than 64 levels", err);
    return 0;
}

static int add_node(Builder *builder, const yaml_event_t *event, NodeKind kind,
                    const yaml_char_t *anchor, const yaml_char_t *tag, Error *err)
{
    static const char *const harmless_tags[] = {YAML_STR_TAG,  YAML_INT_TAG, YAML_FLOAT_TAG,
                                                YAML_BOOL_TAG, YAML_SEQ_TAG, YAML_MAP_TAG,
                                                NULL};
    Node *node = xcalloc(1, sizeof *node);
    yaml_mark_t mark = event->start_mark;

    *node = (Node){
        .kind = kind,
        .line = (unsigned)mark.line + 1,
        .column = (unsigned)mark.column + 1,
        .weight = NODE_WEIGHT,
        .height = kind != NODE_TEXT,
    };
    if (anchor)
        json_put(builder->anchors, (const char *)anchor,
                 json_integer((json_int_t)builder->document.all.count));
    nodes_add(&builder->document.all, node);
    if (tag && !text_is_one_of((const char *)tag, harmless_tags)) {
        fail_at(builder, mark, "YAML tags are not supported", err);
        return error_mend(err, "put a value that starts with '!' in quotes");
    }
    if (kind == NODE_TEXT) {
        node->text = xstrdup((const char *)event->data.scalar.value);
        node->is_plain = !tag && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        node->weight += event->data.scalar.length;
        if (strlen(node->text) != event->data.scalar.length)
            return fail_at(builder, mark, "a value cannot hold a NUL character", err);
    }
    if (check_bounds(builder, node, mark, err) < 0)
        return -1;
    if (kind == NODE_TEXT)
        return attach(builder, node, mark, err);
    builder->open[builder->depth++] = node;
    return 0;
}

static int add_alias(Builder *builder, const yaml_event_t *event, Error *err)
{
    const json_t *index = json_object_get(builder->anchors, (const char *)event->data.alias.anchor);

    if (!index || !builder->document.all.items) {
        fail_at(builder, event->start_mark, "no anchor above has this alias's name", err);
        return error_mend(err, "put a value that starts with '*' in quotes");
    }

    Node *node = builder->document.all.items[json_integer_value(index)];

    for (size_t i = 0; i < builder->depth; i++)
        if (builder->open[i] == node)
            return fail_at(builder, event->start_mark, "the alias lies within its own anchor", err);
    if (check_bounds(builder, node, event->start_mark, err) < 0)
        return -1;
    return attach(builder, node, event->start_mark, err);
}

static int end_node(Builder *builder, const yaml_event_t *event, Error *err)
{
    if (!builder->depth)
        abort(); /* libyaml pairs each end with a start. */

    Node *node = builder->open[--builder->depth];

    if (node->kind == NODE_MAP && finish_map(builder, node, err) < 0)
        return -1;
    return attach(builder, node, event->start_mark, err);
}

static int take_event(Builder *builder, const yaml_event_t *event, Error *err)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_node(builder, event, NODE_TEXT, event->data.scalar.anchor,
                        event->data.scalar.tag, err);
    case YAML_SEQUENCE_START_EVENT:
        return add_node(builder, event, NODE_LIST, event->data.sequence_start.anchor,
                        event->data.sequence_start.tag, err);
    case YAML_MAPPING_START_EVENT:
        return add_node(builder, event, NODE_MAP, event->data.mapping_start.anchor,
                        event->data.mapping_start.tag, err);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return end_node(builder, event, err);
    case YAML_ALIAS_EVENT:
        return add_alias(builder, event, err);
    default:
        return 0;
    }
}

/* Finds a byte offset, or else a line and column. Returns the byte there, and fills in `mark`. */
static const char *walk_to(const char *text, size_t offset, yaml_mark_t goal, yaml_mark_t *mark)
{
    const char *at = text;

    *mark = (yaml_mark_t){0};
    for (; *at && (size_t)(at - text) < offset; at++) {
        if (((unsigned char)*at & 0xc0) == 0x80)
            continue;
        if (mark->line == goal.line && mark->column == goal.column)
            break;
        mark->column = *at == '\n' ? 0 : mark->column + 1;
        mark->line += *at == '\n';
    }
    return at;
}

static bool has_slash_comment(const char *text)
{
    for (; *text; text += strcspn(text, "\n")) {
        text += strspn(text, " \t\n");
        if (text_starts_with(text, "//") || text_starts_with(text, "/*"))
            return true;
    }
    return false;
}

static int syntax_error(const Builder *builder, const yaml_parser_t *parser, const char *text,
                        Error *err)
{
    const char *context = parser->context ? parser->context : "";
    yaml_mark_t mark;

    if (parser->error == YAML_MEMORY_ERROR)
        out_of_memory();
    if (parser->error == YAML_READER_ERROR) {
        walk_to(text, parser->problem_offset, (yaml_mark_t){.line = SIZE_MAX}, &mark);
        fail_at(builder, mark, parser->problem, err);
        return error_mend(err, "save the file as plain text in UTF-8");
    }

    const char *at = walk_to(text, SIZE_MAX, parser->problem_mark, &mark);
    AUTO_FREE char *problem = *context ? xasprintf("%s (%s from line %zu)", parser->problem,
                                                   context, parser->context_mark.line + 1)
                                       : xstrdup(parser->problem);

    fail_at(builder, parser->problem_mark, problem, err);
    if (*at == '\t')
        return error_mend(err, "indent with spaces, not tabs");
    if (text_starts_with(at, "```"))
        return error_mend(err, "remove the ``` lines, which belong to Markdown");
    if (strstr(text, NO_BREAK_SPACE))
        return error_mend(err, "the file holds no-break spaces, as text from a web page may; "
                               "replace them with plain ones");
    if (has_slash_comment(text))
        return error_mend(err, "a comment starts with #, not // or /*");
    if (strstr(context, "alias") || *at == '@' || *at == '%' || *at == '`')
        return error_mend(err, "put a value that starts with '*', '@', '%%' or '`' in quotes");
    if (*at == '{' && at > text && at[-1] == '$')
        return error_mend(err, "within [ ] and { }, put a value with ${NAME} in quotes");
    return error_mend(err, "check the indentation, quotes and brackets there");
}

/* To YAML these are line breaks, which it folds. No escape is longer than its character. */
static bool escape_line_break(const char **from, char **to)
{
    static const char *const breaks[][2] = {
        {"\xc2\x85", "\\N"}, {"\xe2\x80\xa8", "\\L"}, {"\xe2\x80\xa9", "\\P"}};

    for (size_t i = 0; i < ARRAY_LEN(breaks); i++) {
        if (text_starts_with(*from, breaks[i][0])) {
            *from += strlen(breaks[i][0]);
            *to = mempcpy(*to, breaks[i][1], strlen(breaks[i][1]));
            return true;
        }
    }
    return false;
}

/* Rewrites what JSON allows and libyaml does not: tabs around the outermost braces, Unicode's own
 * line breaks, and a pair of \u escapes for one character. */
static void adapt_json(char *text)
{
    char *to = text;
    bool in_string = false;

    for (const char *from = text; *from;) {
        if (in_string && escape_line_break(&from, &to))
            continue;
        if (in_string && strncasecmp(from, "\\ud", 3) == 0 && strnlen(from, 12) == 12 &&
            strncasecmp(from + 6, "\\ud", 3) == 0) {
            unsigned long high = strtoul((char[]){from[3], from[4], from[5], 0}, NULL, 16) - 0x800;
            unsigned long low = strtoul((char[]){from[9], from[10], from[11], 0}, NULL, 16) - 0xc00;

            if (high < 0x400 && low < 0x400) {
                text_format(to, 12, "\\U%08lx", 0x10000 + (high << 10) + low);
                to += strlen(to);
                from += 12;
                continue;
            }
        }
        if (in_string && *from == '\\' && from[1])
            *to++ = *from++;
        else if (*from == '"')
            in_string = !in_string;
        *to++ = !in_string && *from == '\t' ? ' ' : *from;
        from++;
    }
    *to = '\0';
}

static bool is_json(const char *text)
{
    if (text[strspn(text, " \t\r\n")] != '{')
        return false;

    /* Jansson bounds the nesting, and the caller the size. */
    AUTO_JSON json_t *value = json_loads(text, 0, NULL);

    return value != NULL;
}

int document_parse(const char *text, const char *name, Document *ret, Error *err)
{
    AUTO_FREE char *source = xstrdup(text);
    AUTO_JSON json_t *anchors = json_new_object();
    Builder builder = {.name = name, .anchors = anchors};
    yaml_parser_t parser;
    int result = 0;

    /* They are of no use here, and libyaml takes quadratic time over them. */
    if (text_starts_with(source, "%TAG") || strstr(source, "\n%TAG"))
        return error_set(err, EINVAL, "%s: %%TAG directives are not supported", name);
    if (is_json(source))
        adapt_json(source);
    if (!yaml_parser_initialize(&parser))
        out_of_memory();
    yaml_parser_set_input_string(&parser, (const unsigned char *)source, strlen(source));
    for (bool ended = false; !ended && result == 0;) {
        yaml_event_t event;

        if (!yaml_parser_parse(&parser, &event)) {
            result = syntax_error(&builder, &parser, source, err);
            break;
        }
        result = take_event(&builder, &event, err);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    if (result < 0)
        document_clear(&builder.document);
    else
        *ret = builder.document;
    return result;
}

void document_clear(Document *document)
{
    for (size_t i = 0; i < document->all.count; i++) {
        free(document->all.items[i]->text);
        free(document->all.items[i]->children.items);
        free(document->all.items[i]);
    }
    free(document->all.items);
    *document = (Document){0};
}
