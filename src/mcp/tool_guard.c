/* The guard and the parser behind it must not be able to read one message in two ways. So a line
 * passes only if it is strictly valid, and if each key that decides here is there once and exactly.
 * Ids decide nothing about filtering: any result that has `tools` is treated as a list. */
#include "mcp/tool_guard.h"

#include <inttypes.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "mcp/line_reader.h"
#include "mcp/open_calls.h"
#include "mcp/rpc_error.h"
#include "mcp/spool.h"

enum {
    PAGE_TOOLS_MAX = 16384,
    BATCH_MAX = 4096,
};

static const char AMBIGUOUS[] = "a key is there twice, is in other letter case, or is __proto__";

struct ToolGuard {
    ToolJudge judge;
    Notifier notifier;
    LineReader from_client, from_server;
    struct evbuffer *out; /* Borrowed for the length of a call. */
    struct evbuffer *answers;
    OpenCalls calls;
    bool is_in_handshake;
};

typedef struct {
    Span whole, id, method, params, result, error;
    Token id_token; /* Empty unless the id is a string or a number. */
} Message;

/* Adds to `kept` what passes of one message, which may be nothing. */
typedef void Sieve(ToolGuard *guard, Span whole, struct evbuffer *kept);

static void add_span(struct evbuffer *buffer, Span span)
{
    buffer_add(buffer, span.text, span.length);
}

static void add_error(struct evbuffer *buffer, const char *id, const RpcError *error, bool is_line)
{
    AUTO_FREE char *line = rpc_error_line(id, error);

    buffer_add(buffer, line, strlen(line) - !is_line);
}

/* A name that every parser reads alike: no escapes remain, and there is nothing to trim. */
static bool read_name(Span span, char name[static TOKEN_MAX + 1])
{
    Token token;

    if (!json_span_begins(span, '"') || !span_token(span, &token) || strchr(token.text, '\\'))
        return false;

    int length = (int)strlen(token.text) - 2;

    text_format(name, TOKEN_MAX + 1, "%.*s", length, token.text + 1);

    AUTO_FREE char *visible = text_revealed(name);

    return length > 0 && name[0] != ' ' && name[length - 1] != ' ' && text_equal(name, visible);
}

/* Returns what is wrong with it, or NULL. */
static const char *read_message(Span whole, Message *message)
{
    static const char *const keys[] = {"id", "method", "params", "result", "error", NULL};
    Span values[ARRAY_LEN(keys)];
    bool is_clear = span_members(whole, keys, values);

    *message = (Message){whole, values[0], values[1], values[2], values[3], values[4], {{0}}};

    bool has_id = span_token(message->id, &message->id_token);

    if (!is_clear)
        return AMBIGUOUS;
    if (message->result.text && span_says(message->error, "null"))
        message->error = (Span){0};
    if (!!message->method.text + !!message->result.text + !!message->error.text != 1)
        return "it is not one request, notification or reply";
    /* Only an error may lack an id, or have null for one. */
    if (!has_id && !message->error.text && (message->id.text || message->result.text))
        return "its id is not a string or a number of at most 1K";
    return NULL;
}

static void log_call(const ToolGuard *guard, const OpenCall *call, const char *outcome)
{
    if (call->kind != CALL_TOOL)
        return;

    uint64_t duration = clock_now_ms() - call->started_ms;
    AUTO_JSON json_t *fields = json_new_object();
    AUTO_FREE char *message =
        xasprintf("called %s: %s after %" PRIu64 " ms", call->tool, outcome, duration);

    json_put(fields, "tool", json_text(call->tool));
    json_put(fields, "outcome", json_text(outcome));
    json_put(fields, "durationMs", json_integer((json_int_t)duration));
    notify(&guard->notifier, &(Notice){NOTICE_RECORD, "tool-call", message, NULL, fields});
}

static bool close_call(ToolGuard *guard, const char *id, const char *outcome)
{
    OpenCall call;

    if (!open_calls_take(&guard->calls, id, &call))
        return false;
    log_call(guard, &call, outcome);
    return true;
}

/* Where `id` is not empty, adds to `answers` an error for that request. */
static void drop_unreadable(const ToolGuard *guard, const char *sender, const char *problem,
                            const char *id, struct evbuffer *answers, bool is_line)
{
    AUTO_FREE char *message =
        xasprintf("the tool guard held back a message from the %s, since %s", sender, problem);
    AUTO_FREE char *text = xasprintf("mcpcage: %s", message);

    notify_text(&guard->notifier, NOTICE_DENIAL, "message-dropped", "%s", message);
    if (*id)
        add_error(answers, id, &(RpcError){RPC_UNREADABLE, text, NULL}, is_line);
}

static void drop_from_client(ToolGuard *guard, const char *problem, const char *request_id)
{
    drop_unreadable(guard, "client", problem, request_id, guard->answers, true);
}

static void refuse_call(ToolGuard *guard, const Message *message, const char *tool,
                        const char *rule, const Error *why)
{
    AUTO_JSON json_t *data = json_new_object();
    AUTO_FREE char *text = xasprintf("mcpcage: %s; %s", why->message, why->mend);

    json_put(data, "tool", json_text(tool));
    json_put(data, "rule", json_text(rule));
    if (*message->id_token.text)
        add_error(guard->answers, message->id_token.text, &(RpcError){RPC_TOOL_REFUSED, text, data},
                  true);
    json_put(data, "outcome", json_text("refused"));
    notify(&guard->notifier, &(Notice){NOTICE_DENIAL, "tool-call", why->message, why->mend, data});
}

static bool may_call(ToolGuard *guard, const Message *message, OpenCall *call)
{
    const char *rule = NULL;
    Span name;
    Error why;

    if (!span_members(message->params, (const char *[]){"name", NULL}, &name))
        drop_from_client(guard, AMBIGUOUS, message->id_token.text);
    else if (!read_name(name, call->tool))
        drop_from_client(guard, "it names no tool in plain text", message->id_token.text);
    else if (guard->judge.judge_call(guard->judge.context, call->tool, &rule, &why) < 0)
        refuse_call(guard, message, call->tool, rule, &why);
    else
        return true;
    return false;
}

static void note_notification(ToolGuard *guard, const Message *message, const char *method)
{
    Span cancelled;
    Token id;

    if (text_equal(method, "notifications/initialized"))
        guard->is_in_handshake = false;
    else if (text_equal(method, "notifications/cancelled") &&
             span_members(message->params, (const char *[]){"requestId", NULL}, &cancelled) &&
             span_token(cancelled, &id))
        close_call(guard, id.text, "cancelled");
}

static bool may_send(ToolGuard *guard, const Message *message)
{
    const char *id = message->id_token.text;
    OpenCall call = {.started_ms = clock_now_ms()};
    char method[TOKEN_MAX + 1];

    if (!read_name(message->method, method)) {
        drop_from_client(guard, "it names no method in plain text", id);
        return false;
    }
    if (strcasecmp(method, "tools/list") == 0)
        call.kind = CALL_LIST;
    else if (strcasecmp(method, "tools/call") == 0)
        call.kind = CALL_TOOL;
    if (call.kind == CALL_TOOL && !may_call(guard, message, &call))
        return false;
    if (!*id) {
        log_call(guard, &call, "unanswered");
        note_notification(guard, message, method);
    } else if (!open_calls_add(&guard->calls, id, &call)) {
        drop_from_client(guard, "too many requests are waiting", id);
        return false;
    } else if (text_equal(method, "initialize")) {
        guard->is_in_handshake = true;
    }
    return true;
}

static void sieve_from_client(ToolGuard *guard, Span whole, struct evbuffer *kept)
{
    Message message;
    const char *problem = read_message(whole, &message);

    if (problem)
        drop_from_client(guard, problem, message.method.text ? message.id_token.text : "");
    else if (!message.method.text || may_send(guard, &message))
        add_span(kept, whole);
}

static void page_clear(ToolPage *page)
{
    for (size_t i = 0; i < page->count; i++)
        free((char *)page->items[i].name);
    free(page->items);
}

/* Adds the reply to `kept`, with `tools` rewritten if one is left out. */
static const char *filter_page(ToolGuard *guard, Span whole, Span tools, ToolPage *page,
                               struct evbuffer *kept)
{
    size_t listed = 0;
    size_t passed = 0;

    if (!json_span_begins(tools, '['))
        return "its tools are not a list";
    for (Span item = {0}; span_next(tools, &item);) {
        char name[TOKEN_MAX + 1];
        Span value;

        if (++listed > PAGE_TOOLS_MAX)
            return "it lists too many tools";
        if (span_members(item, (const char *[]){"name", NULL}, &value) && read_name(value, name))
            *LIST_APPEND(page) = (ListedTool){.name = xstrdup(name), .definition = item};
    }
    if (page->count < listed)
        notify_text(&guard->notifier, NOTICE_DENIAL, "message-dropped",
                    "the tool guard left out a tool that has no single name in plain text");
    guard->judge.judge_page(guard->judge.context, page);
    for (size_t i = 0; i < page->count; i++)
        if (page->items[i].may_pass)
            passed++;
    if (passed == listed) {
        add_span(kept, whole);
        return NULL;
    }
    add_span(kept, span_between(whole.text, tools.text + 1));
    for (size_t i = 0; i < page->count; i++) {
        if (!page->items[i].may_pass)
            continue;
        add_span(kept, page->items[i].definition);
        buffer_add(kept, ",", --passed > 0);
    }
    add_span(kept, span_between(span_end(tools) - 1, span_end(whole)));
    return NULL;
}

static const char *pass_reply(ToolGuard *guard, const Message *message, const OpenCall *call,
                              struct evbuffer *kept)
{
    enum {
        TOOLS,
        CURSOR,
        IS_ERROR,
        TYPE
    };
    static const char *const keys[] = {"tools", "nextCursor", "isError", "resultType", NULL};
    Span values[ARRAY_LEN(keys)];
    const char *outcome = message->error.text ? "error" : "ok";

    /* Rust's serde fills a structure from a list by position, so `tools` would need no name. */
    if (json_span_begins(message->result, '['))
        return "its result is a list";
    if (!span_members(message->result, keys, values))
        return AMBIGUOUS;
    if (values[TOOLS].text) {
        __attribute__((cleanup(page_clear))) ToolPage page = {
            .was_asked_for = call->kind == CALL_LIST,
            .ends_list = !json_span_begins(values[CURSOR], '"') && !guard->is_in_handshake,
        };
        const char *problem = filter_page(guard, message->whole, values[TOOLS], &page, kept);

        if (problem)
            return problem;
    } else {
        add_span(kept, message->whole);
    }
    if (span_says(values[IS_ERROR], "true"))
        outcome = "tool-error";
    else if (span_says(values[TYPE], "\"input_required\""))
        outcome = "input-required";
    log_call(guard, call, outcome);
    return NULL;
}

/* The error takes the reply's place, so that the client does not wait for its timeout. */
static void sieve_from_server(ToolGuard *guard, Span whole, struct evbuffer *kept)
{
    Message message;
    const char *problem = read_message(whole, &message);
    const char *id = message.id_token.text;
    bool is_reply = (message.result.text || message.error.text) && *id;
    OpenCall call = {0};
    bool is_awaited = is_reply && open_calls_take(&guard->calls, id, &call);

    if (!problem && !is_reply) {
        add_span(kept, whole);
    } else if (!problem && !is_awaited) {
        notify_step(&guard->notifier, "dropped a reply that no request waits for");
    } else if (problem || (problem = pass_reply(guard, &message, &call, kept))) {
        log_call(guard, &call, "unreadable");
        drop_unreadable(guard, "server", problem, is_awaited ? id : "", kept, false);
    }
}

static void move(struct evbuffer *to, struct evbuffer *from)
{
    if (evbuffer_add_buffer(to, from) < 0)
        out_of_memory();
}

static void sieve_batch(ToolGuard *guard, Span batch, Sieve *sieve)
{
    struct evbuffer *kept = must_have(evbuffer_new());
    bool has_kept = false;

    for (Span item = {0}; span_next(batch, &item);) {
        sieve(guard, item, kept);
        if (evbuffer_get_length(kept) == 0)
            continue;
        buffer_add(guard->out, has_kept ? "," : "[", 1);
        move(guard->out, kept);
        has_kept = true;
    }
    buffer_add(guard->out, "]", has_kept);
    evbuffer_free(kept);
}

/* Returns what keeps the whole line from passing, or NULL. */
static const char *sieve_line(ToolGuard *guard, const Line *line, Sieve *sieve)
{
    size_t size_before = evbuffer_get_length(guard->out);
    size_t count = 0;

    if (line->problem)
        return line->problem;
    if (json_span_begins(line->json, '[')) {
        /* Each item may cost an error that is far longer than the item. */
        for (Span item = {0}; span_next(line->json, &item);)
            if (++count > BATCH_MAX)
                return "its batch is too long";
        sieve_batch(guard, line->json, sieve);
    } else {
        sieve(guard, line->json, guard->out);
    }
    buffer_add(guard->out, "\n", evbuffer_get_length(guard->out) > size_before);
    return NULL;
}

static void take_client_line(void *context, const Line *line)
{
    const char *problem = sieve_line(context, line, sieve_from_client);
    const Envelope *envelope = line->envelope;

    if (problem)
        drop_from_client(context, problem,
                         envelope && envelope->has_method ? envelope->id.text : "");
}

static void take_server_line(void *context, const Line *line)
{
    ToolGuard *guard = context;
    const char *problem = sieve_line(guard, line, sieve_from_server);
    const char *id = line->envelope && line->envelope->has_outcome ? line->envelope->id.text : "";

    if (problem)
        drop_unreadable(guard, "server", problem,
                        *id && close_call(guard, id, "unreadable") ? id : "", guard->out, true);
}

ToolGuard *tool_guard_new(const ToolJudge *judge, const Notifier *notifier)
{
    ToolGuard *guard = xcalloc(1, sizeof *guard);

    guard->judge = *judge;
    guard->notifier = *notifier;
    guard->answers = must_have(evbuffer_new());
    line_reader_init(&guard->from_client, take_client_line, guard);
    line_reader_init(&guard->from_server, take_server_line, guard);
    open_calls_init(&guard->calls);
    return guard;
}

void tool_guard_free(ToolGuard *guard)
{
    OpenCall call;

    if (!guard)
        return;
    while (open_calls_take_any(&guard->calls, &call))
        log_call(guard, &call, "unanswered");
    line_reader_clear(&guard->from_client);
    line_reader_clear(&guard->from_server);
    evbuffer_free(guard->answers);
    open_calls_clear(&guard->calls);
    free(guard);
}

static void feed(LineReader *reader, const char *bytes, size_t size, bool is_last)
{
    line_reader_feed(reader, bytes, size);
    if (is_last)
        line_reader_end(reader);
}

void tool_guard_from_client(ToolGuard *guard, const char *bytes, size_t size, bool is_last,
                            struct evbuffer *out)
{
    guard->out = out;
    feed(&guard->from_client, bytes, size, is_last);
}

void tool_guard_from_server(ToolGuard *guard, const char *bytes, size_t size, bool is_last,
                            struct evbuffer *out)
{
    guard->out = out;
    feed(&guard->from_server, bytes, size, is_last);
}

size_t tool_guard_answers_size(const ToolGuard *guard)
{
    return evbuffer_get_length(guard->answers);
}

char *tool_guard_take_answer(ToolGuard *guard)
{
    AUTO_FREE char *line = evbuffer_readln(guard->answers, NULL, EVBUFFER_EOL_LF);

    return line ? xasprintf("%s\n", line) : NULL;
}

void tool_guard_timed_out(ToolGuard *guard, const char *id)
{
    close_call(guard, id, "timeout");
}
