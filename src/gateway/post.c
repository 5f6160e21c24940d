#include "gateway/post.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "gateway/json_span.h"
#include "mcp/scanner.h"

/* The length of the escape at `at`, or 0 if it is none. The text ends with a NUL. */
static size_t escape_length(const char *at)
{
    if (at[1] != 'u')
        return at[1] && strchr("\"\\/bfnrt", at[1]) ? 2 : 0;
    for (size_t i = 2; i < 6; i++)
        if (!isxdigit((unsigned char)at[i]))
            return 0;
    return 6;
}

/* Checks what the scanner leaves out: UTF-8, the insides of strings, and the depth. */
static bool flatten(char *at, const char *end)
{
    bool in_string = false;
    long depth = 0;

    for (size_t step; at < end; at += step) {
        unsigned char byte = (unsigned char)*at;

        step = 1;
        if (byte == '"')
            in_string = !in_string;
        else if (in_string && byte == '\\')
            step = escape_length(at);
        else if (byte >= 0x80)
            step = text_character(at, (size_t)(end - at), &(uint32_t){0});
        else if (in_string)
            step = byte >= ' ';
        else if (byte == '\r' || byte == '\n')
            *at = ' ';
        else
            depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        if (step == 0 || depth > SCANNER_CHECKED_DEPTH)
            return false;
    }
    return depth == 0 && !in_string;
}

static Scanner *scan(Span text)
{
    Scanner *scanner = scanner_new();

    for (size_t at = 0, used = 0; at < text.length; at += used)
        scanner_feed(scanner, text.text + at, text.length - at, &used);
    return scanner;
}

bool envelope_read(Span text, Envelope *ret)
{
    Scanner *scanner = scan(text);
    bool is_message = scanner_has_lone_message(scanner);

    if (is_message)
        *ret = *scanner_envelope(scanner);
    scanner_free(scanner);
    return is_message;
}

bool envelope_is_request(const Envelope *envelope)
{
    return envelope->has_method && envelope->id.text[0];
}

bool envelope_calls(const Envelope *envelope, const char *method)
{
    return json_span_is(span_of(envelope->method.text), method);
}

/* What is wrong with the message, or NULL. */
static const char *find_fault(Message *message)
{
    enum {
        VERSION,
        ID,
        METHOD,
        PARAMS,
        RESULT,
        ERROR,
        KEY_COUNT
    };
    static const char *const keys[] = {"jsonrpc", "id", "method", "params", "result", "error"};
    const Envelope *envelope = &message->envelope;
    const char *id = envelope->id.text;
    JsonWalk walk = json_walk(message->text);
    Span values[KEY_COUNT] = {0};

    for (Span key, value; json_walk_next(&walk, &key, &value);) {
        size_t i = 0;

        while (i < KEY_COUNT && !json_span_is(key, keys[i]))
            i++;
        if (i == KEY_COUNT || values[i].length)
            return "it has a key that is unknown or repeated";
        values[i] = value;
    }
    message->params = values[PARAMS];
    if (!envelope->is_jsonrpc)
        return "it lacks \"jsonrpc\": \"2.0\"";
    if (!!values[METHOD].length + !!values[RESULT].length + !!values[ERROR].length != 1)
        return "it must have one of method, result and error";
    if (values[METHOD].length && !(envelope->has_method && envelope->method.text[0]))
        return "its method must be a string of at most 1K";
    if (values[PARAMS].length && !json_span_begins(values[PARAMS], '{'))
        return "its params must be an object";
    /* An error may be about a message whose id could not be read. */
    if ((values[ID].length || values[RESULT].length) && !values[ERROR].length &&
        (!*id || (*id != '"' && id[strspn(id, "-0123456789")])))
        return "its id must be an integer, or a string of at most 1K";
    return NULL;
}

static bool add_message(Post *post, Span text, Refusal *refusal)
{
    if (post->count == POST_BATCH_MAX)
        return decline(refusal, 400, RPC_INVALID_REQUEST, "a batch may hold at most %d messages",
                       POST_BATCH_MAX);

    Message *message = LIST_APPEND(post);

    message->text = text;
    if (!envelope_read(text, &message->envelope))
        return post->is_batch
                   ? decline(refusal, 400, RPC_INVALID_REQUEST, "a batch may hold only messages")
                   : decline(refusal, 400, RPC_PARSE_ERROR, "the body is not a JSON object");

    const char *fault = find_fault(message);

    return !fault ||
           decline(refusal, 400, RPC_INVALID_REQUEST, "not a JSON-RPC message: %s", fault);
}

bool post_read(char *body, size_t size, Post *post, Refusal *refusal)
{
    const Span text = {body, size};

    if (!flatten(body, body + size))
        return decline(refusal, 400, RPC_PARSE_ERROR, "the body is not valid JSON in UTF-8");
    post->is_batch = body[strspn(body, " \t")] == '[';
    if (!post->is_batch)
        return add_message(post, text, refusal);

    Scanner *scanner = scan(text);
    bool is_json = scanner_may_be_json(scanner);
    JsonWalk walk = json_walk(text);

    scanner_free(scanner);
    if (!is_json)
        return decline(refusal, 400, RPC_PARSE_ERROR, "the body is not valid JSON");
    for (Span key, item; json_walk_next(&walk, &key, &item);)
        if (!add_message(post, item, refusal))
            return false;
    return post->count > 0 || decline(refusal, 400, RPC_INVALID_REQUEST, "the batch is empty");
}

void post_clear(Post *post)
{
    free(post->items);
    *post = (Post){0};
}

int reply_error_code(Span reply)
{
    Span error = json_span_get(reply, "error");
    AUTO_JSON json_t *code = json_span_scalar(json_span_get(error, "code"), TOKEN_MAX);

    return error.length ? (int)json_integer_value(code) ?: RPC_SERVER_FAILED : 0;
}
