/* A push parser that builds no tree. It follows one path, message -> params -> _meta, and keeps
 * the text of the keys on that path and of the few values that an envelope holds. All else is
 * stepped over, most of it by `skim`. */
#include "mcp/scanner.h"

#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "mcp/scalar.h"
#include "mcp/skim.h"

/* How far along the path the open objects lead. */
typedef enum {
    PATH_OUTSIDE,
    PATH_MESSAGE,
    PATH_PARAMS,
    PATH_META
} Path;

typedef enum {
    FIELD_NONE,
    FIELD_VERSION,
    FIELD_ID,
    FIELD_METHOD,
    FIELD_OUTCOME,
    FIELD_PARAMS,
    FIELD_REQUEST_ID,
    FIELD_PROGRESS_TOKEN,
    FIELD_META,
    FIELD_OFFERED_TOKEN,
} Field;

struct Scanner {
    Syntax syntax;
    bool is_batch;
    Path path;
    Field field; /* What the coming value is. */
    Scalar scalar;
    bool in_escape;
    Token *target;     /* Where the string or number being read goes, or NULL. */
    size_t raw_length; /* Beyond TOKEN_RAW_MAX once it does not fit. */
    char raw[TOKEN_RAW_MAX];
    Token scratch;
    Envelope envelope;
};

static const struct {
    const char *key;
    Path path;
    Field field;
} fields[] = {
    {"\"jsonrpc\"", PATH_MESSAGE, FIELD_VERSION},
    {"\"id\"", PATH_MESSAGE, FIELD_ID},
    {"\"method\"", PATH_MESSAGE, FIELD_METHOD},
    {"\"result\"", PATH_MESSAGE, FIELD_OUTCOME},
    {"\"error\"", PATH_MESSAGE, FIELD_OUTCOME},
    {"\"params\"", PATH_MESSAGE, FIELD_PARAMS},
    {"\"requestId\"", PATH_PARAMS, FIELD_REQUEST_ID},
    {"\"progressToken\"", PATH_PARAMS, FIELD_PROGRESS_TOKEN},
    {"\"_meta\"", PATH_PARAMS, FIELD_META},
    {"\"progressToken\"", PATH_META, FIELD_OFFERED_TOKEN},
};

static uint64_t path_depth(const Scanner *s)
{
    return (uint64_t)s->is_batch + s->path;
}

static bool is_on_path(const Scanner *s)
{
    return s->syntax.depth == path_depth(s);
}

/* Forgets what an earlier key of the same name gave. Returns where the new value goes, or NULL. */
static Token *reset_field(Scanner *s, Field field)
{
    Envelope *envelope = &s->envelope;
    Token *token = NULL;

    switch (field) {
    case FIELD_VERSION:
        envelope->is_jsonrpc = false;
        token = &s->scratch;
        break;
    case FIELD_ID:
        envelope->id_too_long = false;
        token = &envelope->id;
        break;
    case FIELD_METHOD:
        envelope->has_method = false;
        token = &envelope->method;
        break;
    case FIELD_OUTCOME:
        envelope->has_outcome = true;
        break;
    case FIELD_PARAMS:
        envelope->request_id.text[0] = '\0';
        envelope->progress_token.text[0] = '\0';
        envelope->offered_token.text[0] = '\0';
        break;
    case FIELD_REQUEST_ID:
        token = &envelope->request_id;
        break;
    case FIELD_PROGRESS_TOKEN:
        token = &envelope->progress_token;
        break;
    case FIELD_META:
        envelope->offered_token.text[0] = '\0';
        break;
    case FIELD_OFFERED_TOKEN:
        token = &envelope->offered_token;
        break;
    case FIELD_NONE:
        break;
    }
    if (token)
        token->text[0] = '\0';
    return token;
}

static void begin_message(Scanner *s)
{
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        reset_field(s, fields[i].field);
    s->envelope.has_outcome = false;
    s->path = PATH_MESSAGE;
}

static inline void keep_raw(Scanner *s, const char *bytes, size_t size)
{
    if (!s->target)
        return;
    if (s->raw_length + size > sizeof s->raw) {
        s->raw_length = sizeof s->raw + 1;
        return;
    }
    memcpy(s->raw + s->raw_length, bytes, size);
    s->raw_length += size;
}

/* Turns the kept text into its token. Returns false if it is not JSON. */
static bool store_raw(Scanner *s, TokenResult (*convert)(Token *, const char *, size_t))
{
    TokenResult result = TOKEN_TOO_LONG;

    s->target->text[0] = '\0';
    if (s->raw_length <= sizeof s->raw)
        result = convert(s->target, s->raw, s->raw_length);
    if (s->field == FIELD_ID)
        s->envelope.id_too_long = result == TOKEN_TOO_LONG;
    return result != TOKEN_INVALID;
}

static inline void end_value(Scanner *s)
{
    s->field = FIELD_NONE;
    s->target = NULL;
    if (s->syntax.depth > SCANNER_CHECKED_DEPTH)
        s->syntax.state = IN_DEPTHS;
    else
        s->syntax.state = s->syntax.depth ? AFTER_VALUE : AFTER_ALL;
}

static inline void end_key(Scanner *s)
{
    for (size_t i = 0; s->target && !s->field && i < ARRAY_LEN(fields); i++) {
        if (fields[i].path == s->path && text_equal(fields[i].key, s->target->text))
            s->field = fields[i].field;
    }
    s->syntax.state = AT_COLON;
}

static inline void end_string(Scanner *s)
{
    if (s->target && !store_raw(s, token_from_string)) {
        s->syntax.state = NOT_JSON;
    } else if (s->syntax.state == IN_KEY) {
        end_key(s);
    } else {
        if (s->field == FIELD_VERSION)
            s->envelope.is_jsonrpc = text_equal(s->scratch.text, "\"2.0\"");
        if (s->field == FIELD_METHOD)
            s->envelope.has_method = true;
        end_value(s);
    }
}

static const char *read_string(Scanner *s, const char *start, const char *end)
{
    const char *at = s->in_escape ? start + 1 : start;
    const char *quote = find_closing_quote(at, end);

    s->in_escape = quote == end && is_escaped(at, end);
    keep_raw(s, start, (size_t)(quote - start));
    if (quote == end)
        return end;
    end_string(s);
    return quote + 1;
}

static const char *read_scalar(Scanner *s, const char *start, const char *end)
{
    const char *at = scalar_continue(&s->scalar, start, end);

    keep_raw(s, start, (size_t)(at - start));
    if (at == end)
        return at;
    if (!scalar_is_whole(&s->scalar)) {
        s->syntax.state = NOT_JSON;
        return at;
    }
    if (s->target && s->scalar.state != SCALAR_WORD)
        store_raw(s, token_from_number);
    end_value(s);
    return at;
}

static inline void open_bracket(Scanner *s, bool is_object)
{
    if (is_object && s->syntax.depth == (uint64_t)s->is_batch)
        begin_message(s);
    else if (is_object && (s->field == FIELD_PARAMS || s->field == FIELD_META))
        s->path++;
    s->field = FIELD_NONE;
    s->target = NULL;
    if (++s->syntax.depth > SCANNER_CHECKED_DEPTH) {
        s->syntax.state = IN_DEPTHS;
        return;
    }
    s->syntax.is_object[s->syntax.depth] = is_object;
    s->syntax.state = is_object ? AT_FIRST_KEY : AT_FIRST_VALUE;
}

static inline ScanEvent close_bracket(Scanner *s, char byte)
{
    ScanEvent event = SCAN_MORE;

    if (s->syntax.depth <= SCANNER_CHECKED_DEPTH &&
        byte != (s->syntax.is_object[s->syntax.depth] ? '}' : ']')) {
        s->syntax.state = NOT_JSON;
        return event;
    }
    if (s->path != PATH_OUTSIDE && is_on_path(s) && --s->path == PATH_OUTSIDE)
        event = SCAN_MESSAGE;
    s->syntax.depth--;
    end_value(s);
    return event;
}

static inline void begin_value(Scanner *s, char byte)
{
    s->target = s->field == FIELD_NONE ? NULL : reset_field(s, s->field);
    s->raw_length = 0;
    if (byte == '{' || byte == '[') {
        open_bracket(s, byte == '{');
    } else if (byte == '"') {
        s->syntax.state = IN_STRING;
    } else {
        s->syntax.state = scalar_begin(&s->scalar, byte) ? IN_SCALAR : NOT_JSON;
        keep_raw(s, &byte, 1);
    }
}

static void begin_key(Scanner *s, char byte)
{
    s->target = is_on_path(s) ? &s->scratch : NULL;
    s->raw_length = 0;
    s->syntax.state = byte == '"' ? IN_KEY : NOT_JSON;
}

static ScanEvent read_punctuation(Scanner *s, char byte)
{
    bool opens = byte == '{' || byte == '[';
    bool closes = byte == '}' || byte == ']';

    switch (s->syntax.state) {
    case AT_LINE_START:
        if (!opens)
            break;
        s->is_batch = byte == '[';
        open_bracket(s, !s->is_batch);
        return s->is_batch ? SCAN_BATCH_OPEN : SCAN_MORE;
    case AT_FIRST_KEY:
    case AT_KEY:
        if (closes && s->syntax.state == AT_FIRST_KEY)
            return close_bracket(s, byte);
        begin_key(s, byte);
        return SCAN_MORE;
    case AT_COLON:
        if (byte != ':')
            break;
        s->syntax.state = AT_VALUE;
        return SCAN_MORE;
    case AT_FIRST_VALUE:
    case AT_VALUE:
    case IN_DEPTHS:
        if (closes && s->syntax.state != AT_VALUE)
            return close_bracket(s, byte);
        if (s->syntax.state != IN_DEPTHS || opens || byte == '"')
            begin_value(s, byte);
        return SCAN_MORE;
    case AFTER_VALUE:
        if (closes)
            return close_bracket(s, byte);
        if (byte != ',')
            break;
        s->syntax.state = s->syntax.is_object[s->syntax.depth] ? AT_KEY : AT_VALUE;
        return s->is_batch && s->syntax.depth == 1 ? SCAN_BATCH_COMMA : SCAN_MORE;
    default:
        break;
    }
    s->syntax.state = NOT_JSON;
    return SCAN_MORE;
}

static bool can_skim(const Scanner *s)
{
    return (s->syntax.state == AT_VALUE || s->syntax.state == AT_FIRST_VALUE) && !is_on_path(s);
}

ScanEvent scanner_feed(Scanner *scanner, const char *bytes, size_t size, size_t *ret_used)
{
    const char *at = bytes;
    const char *end = bytes + size;
    ScanEvent event = SCAN_MORE;

    while (at < end && event == SCAN_MORE) {
        if (can_skim(scanner))
            at = skim(&scanner->syntax, path_depth(scanner) + 1, at, end);
        if (scanner->syntax.state == IN_KEY || scanner->syntax.state == IN_STRING)
            at = read_string(scanner, at, end);
        else if (scanner->syntax.state == IN_SCALAR)
            at = read_scalar(scanner, at, end);
        else if (scanner->syntax.state == NOT_JSON)
            at = end;
        else if (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n')
            at++;
        else
            event = read_punctuation(scanner, *at++);
    }
    *ret_used = (size_t)(at - bytes);
    return event;
}

const Envelope *scanner_envelope(const Scanner *scanner)
{
    return &scanner->envelope;
}

bool scanner_may_be_json(const Scanner *scanner)
{
    return scanner->syntax.state != NOT_JSON;
}

bool scanner_has_lone_message(const Scanner *scanner)
{
    return scanner->syntax.state == AFTER_ALL && !scanner->is_batch;
}

void scanner_next_line(Scanner *scanner)
{
    scanner->syntax.state = AT_LINE_START;
    scanner->syntax.depth = 0;
    scanner->path = PATH_OUTSIDE;
    scanner->field = FIELD_NONE;
    scanner->in_escape = false;
}

Scanner *scanner_new(void)
{
    return xcalloc(1, sizeof(Scanner));
}

void scanner_free(Scanner *scanner)
{
    free(scanner);
}
