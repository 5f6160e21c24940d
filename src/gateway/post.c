#include "gateway/post.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "mcp/json_span.h"
#include "mcp/scanner.h"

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
    Span values[KEY_COUNT] = {0};

    for (Span key, value = {0}; span_next_member(message->text, &key, &value);) {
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
    Span text;

    if (!span_from_text(body, size, &text))
        return decline(refusal, 400, RPC_PARSE_ERROR, "the body is not valid JSON in UTF-8");
    /* No string has one, so these are white space. */
    for (char *at = body; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    post->is_batch = json_span_begins(text, '[');
    if (!post->is_batch)
        return add_message(post, text, refusal);

    Scanner *scanner = scan(text);
    bool is_json = scanner_may_be_json(scanner);

    scanner_free(scanner);
    if (!is_json)
        return decline(refusal, 400, RPC_PARSE_ERROR, "the body is not valid JSON");
    for (Span item = {0}; span_next(text, &item);)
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
