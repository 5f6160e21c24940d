/* Sessions, as the revisions up to 2025-11-25 have them. A session has its sandbox to itself, so
 * messages pass unchanged, and the only question is which of the client's streams carries each. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "gateway/state.h"
#include "mcp/json_span.h"
#include "mcp/rpc_error.h"

enum {
    UNROUTED_MAX = 256 << 10
};

static bool is_standalone(const Exchange *exchange)
{
    return exchange->requests.count == 0;
}

/* On stdio a message does not say which request it belongs to, so the newest is taken. */
static Exchange *choose_stream(Instance *instance, bool is_about_a_request)
{
    Exchange *exchange;
    Exchange *other = NULL;

    TAILQ_FOREACH_REVERSE(exchange, &instance->exchanges, ExchangeList, link)
    {
        if (exchange->is_done || exchange_is_for(exchange, METHOD_INITIALIZE))
            continue;
        if (is_standalone(exchange) != is_about_a_request)
            return exchange;
        other = other ?: exchange;
    }
    return other;
}

static void send_unasked(Instance *instance, Span text, const Envelope *envelope)
{
    bool is_news = text_ends_with(envelope->method.text, "/list_changed\"") ||
                   envelope_calls(envelope, "notifications/resources/updated");
    Exchange *exchange = NULL;

    if (!instance_find_token(instance, envelope->progress_token.text, &exchange))
        exchange = choose_stream(instance, !is_news);
    if (text.length && exchange) {
        exchange_send(exchange, text);
    } else if (text.length && instance->unrouted_bytes + text.length <= UNROUTED_MAX) {
        strlist_take(&instance->unrouted, xstrndup(text.text, text.length));
        instance->unrouted_bytes += text.length;
    } else if (envelope_is_request(envelope)) {
        instance_refuse_question(instance, envelope->id.text,
                                 text.length ? "the client has no stream open"
                                             : "the request is too large (see --max-reply)");
    }
}

static void send_unrouted(Exchange *exchange)
{
    Instance *instance = exchange->instance;

    for (size_t i = 0; i < instance->unrouted.count; i++)
        exchange_send(exchange, span_of(instance->unrouted.items[i]));
    strlist_clear(&instance->unrouted);
    instance->unrouted_bytes = 0;
}

/* Clients take "1" as the reply to 1, and so does `run`, which then no longer times the request. */
static Pending *find_loosely(const Instance *instance, const char *id, Exchange **ret_exchange)
{
    Pending *pending = instance_find(instance, id, ret_exchange);

    if (pending || !*id)
        return pending;

    AUTO_FREE char *other = *id == '"' ? xstrndup(id + 1, strlen(id) - 2) : xasprintf("\"%s\"", id);

    return instance_find(instance, other, ret_exchange);
}

static void on_message(Instance *instance, Span text, const Envelope *envelope)
{
    Exchange *exchange = NULL;

    if (!envelope->has_outcome) {
        send_unasked(instance, text, envelope);
        return;
    }

    Pending *pending = find_loosely(instance, envelope->id.text, &exchange);

    if (!pending)
        return; /* Cancelled, or its client has hung up. */

    bool is_result = json_span_get(text, "result").length > 0;

    if (is_result && !exchange->is_streaming)
        exchange_name_session(exchange);
    if (text.length)
        exchange_answer(exchange, pending, 200, text, is_result ? OUTCOME_RESULT : OUTCOME_ERROR);
    else
        exchange_fail_unfit(exchange, pending);
    instance->is_established |= is_result;
    if (!instance->is_established)
        instance_close(instance, RPC_SERVER_FAILED, "the server did not accept 'initialize'");
}

/* Hanging up cancels nothing here. But nobody can come back to a session that never began. */
static void on_abandoned(Exchange *exchange)
{
    if (!exchange->instance->is_established)
        instance_close(exchange->instance, RPC_STOPPED, "the client hung up");
}

const Era STATEFUL = {on_message, on_abandoned, .unsent_max = 256 << 10};

static bool check_version(const HttpCall *call, Refusal *refusal)
{
    static const char *const known[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                        "2024-11-05", "2024-10-07", NULL};
    const char *version = http_header(call, "MCP-Protocol-Version");

    return !version || text_is_one_of(version, known) ||
           decline(refusal, 400, RPC_HTTP_REFUSED,
                   "MCP-Protocol-Version names no revision that has sessions");
}

static Instance *find_session(const Service *service, const HttpCall *call, Refusal *refusal)
{
    const char *id = http_header(call, "Mcp-Session-Id");
    Instance *instance;

    if (!id) {
        decline(refusal, 400, RPC_NO_SESSION,
                "the header Mcp-Session-Id is missing; a session begins with 'initialize'");
        return NULL;
    }
    if (!check_version(call, refusal))
        return NULL;
    TAILQ_FOREACH(instance, &service->gateway->instances, link)
    if (instance->service == service && instance->era == &STATEFUL && !instance->is_closed &&
        strlen(id) == SESSION_ID_DIGITS &&
        secrets_equal(id, instance->session_id, SESSION_ID_DIGITS))
        return instance;
    decline(refusal, 404, RPC_NO_SESSION,
            "the session has ended, or never was; begin a new one with 'initialize'");
    return NULL;
}

static bool takes_requests(const Instance *instance, Refusal *refusal)
{
    if (!instance->retired_why)
        return true;
    if (instance->service->gateway->is_draining)
        return decline(refusal, 503, RPC_UNAVAILABLE, "%s", instance->retired_why);
    return decline(refusal, 404, RPC_NO_SESSION, "%s; begin a new session with 'initialize'",
                   instance->retired_why);
}

static bool repeats_id(const Instance *instance, const Post *post, size_t index)
{
    const char *id = post->items[index].envelope.id.text;
    Exchange *exchange;

    for (size_t i = 0; i < index; i++)
        if (envelope_is_request(&post->items[i].envelope) &&
            text_equal(post->items[i].envelope.id.text, id))
            return true;
    return instance_find(instance, id, &exchange) != NULL;
}

/* Replies and notifications pass even while it retires: a running call may wait for one. */
static bool check_post(const Instance *instance, const Post *post, Refusal *refusal)
{
    for (size_t i = 0; i < post->count; i++) {
        const Envelope *envelope = &post->items[i].envelope;

        if (!envelope_is_request(envelope))
            continue;
        if (!takes_requests(instance, refusal))
            return false;
        if (method_of(envelope) == METHOD_INITIALIZE)
            return decline(refusal, 400, RPC_INVALID_REQUEST, "the session has begun already");
        if (repeats_id(instance, post, i))
            return decline(refusal, 400, RPC_INVALID_REQUEST, "a request with this id still waits");
    }
    return instance_has_room(instance, refusal);
}

static void forward(Instance *instance, HttpCall *call, const Post *post)
{
    Exchange *exchange = NULL;

    for (const Message *each = post->items; each < post->items + post->count; each++) {
        if (!envelope_is_request(&each->envelope))
            continue;
        exchange = exchange ?: exchange_new(instance, call);
        exchange_expect(exchange, &each->envelope);
    }
    if (!exchange)
        http_respond(call, 202, NULL, (Span){0});
    else if (post->is_batch)
        exchange_begin_stream(exchange);
    if (exchange)
        send_unrouted(exchange);
    for (const Message *each = post->items; each < post->items + post->count; each++) {
        Exchange *other = NULL;
        Pending *cancelled = envelope_calls(&each->envelope, "notifications/cancelled")
                                 ? instance_find(instance, each->envelope.request_id.text, &other)
                                 : NULL;

        worker_send(instance->worker, each->text);
        if (cancelled)
            exchange_answer(other, cancelled, 200, (Span){0}, OUTCOME_CANCELLED);
    }
    if (!instance->retired_why)
        event_del(instance->timer); /* A notification, too, ends a spell of idleness. */
    instance_settle(instance);
}

void stateful_post(Service *service, HttpCall *call, const Post *post)
{
    const Envelope *first = &post->items[0].envelope;
    bool is_request = !post->is_batch && envelope_is_request(first);
    Instance *instance = NULL;
    Refusal refusal;

    if (is_request && method_of(first) == METHOD_INITIALIZE &&
        !http_header(call, "Mcp-Session-Id")) {
        instance = instance_start(service, &STATEFUL, &refusal);
        if (instance)
            secret_make(instance->session_id, SESSION_ID_DIGITS);
    } else {
        instance = find_session(service, call, &refusal);
        if (instance && !check_post(instance, post, &refusal))
            instance = NULL;
    }
    if (instance)
        forward(instance, call, post);
    else
        refusal_send(call, is_request ? first->id.text : NULL, &refusal);
}

void stateful_get(Service *service, HttpCall *call)
{
    Refusal refusal;
    Instance *instance = find_session(service, call, &refusal);
    Exchange *exchange;

    if (!instance || !takes_requests(instance, &refusal)) {
        refusal_send(call, NULL, &refusal);
        return;
    }
    /* A client that asks again has most likely lost the first, before we could notice. */
    TAILQ_FOREACH(exchange, &instance->exchanges, link)
    if (is_standalone(exchange))
        exchange_end(exchange, RPC_STOPPED, "replaced");
    exchange = exchange_new(instance, call);
    exchange_begin_stream(exchange);
    send_unrouted(exchange);
}

void stateful_delete(Service *service, HttpCall *call)
{
    Refusal refusal;
    Instance *instance = find_session(service, call, &refusal);

    if (!instance) {
        refusal_send(call, NULL, &refusal);
        return;
    }
    instance_close(instance, RPC_STOPPED, "the client ended the session");
    http_respond(call, 200, NULL, (Span){0});
}
