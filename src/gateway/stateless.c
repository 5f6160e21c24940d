/* Requests without a session, as revision 2026-07-28 has them.
 *
 * They share one sandbox for each server, as they would share a server's own HTTP port: a handle
 * or a subscription of one request must hold for the next. Each request gets an id that nobody can
 * guess, which also serves as its progress token, and only what names that id goes to its client.
 *
 * An older server may well answer such requests, and keep one client's state for the next. So a
 * sandbox is shared only once it has shown, in its answer to `server/discover`, that it is new. */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "gateway/json_span.h"
#include "gateway/mirror.h"
#include "gateway/state.h"
#include "mcp/rpc_error.h"

enum {
    ID_DIGITS = 24,
    VERSIONS_MAX = 32,
    SHORT_VALUE_BYTES = 64,
    CERTAIN_FOR_MS = 600000,
    DOUBTFUL_FOR_MS = 5000,
    MUTED_FOR_MS = 60000,
};

#define NEEDS_SESSION "this server needs a session, which begins with 'initialize'"
#define PROBE_ID "\"mcpcage-discover\""
#define SUBSCRIPTION_KEY MCP_META("subscriptionId")

static const char PROBE[] =
    "{\"jsonrpc\":\"2.0\",\"id\":" PROBE_ID
    ",\"method\":\"server/discover\",\"params\":{\"_meta\":{"
    "\"io.modelcontextprotocol/protocolVersion\":\"" FIRST_STATELESS_VERSION "\","
    "\"io.modelcontextprotocol/clientCapabilities\":{}}}}";

static int error_code_of(Span reply)
{
    Span error = json_span_get(reply, "error");
    AUTO_JSON json_t *code = json_span_scalar(json_span_get(error, "code"), SHORT_VALUE_BYTES);

    return error.length ? (int)json_integer_value(code) ?: RPC_SERVER_FAILED : 0;
}

static int status_for(int error_code)
{
    switch (error_code) {
    case RPC_METHOD_NOT_FOUND:
        return 404;
    case RPC_HEADER_MISMATCH:
    case RPC_MISSING_CAPABILITY:
    case RPC_UNSUPPORTED_VERSION:
        return 400;
    default:
        return 200;
    }
}

static bool speaks(const Instance *instance, const char *version)
{
    for (size_t i = 0; i < json_array_size(instance->versions); i++)
        if (text_equal(json_string_value(json_array_get(instance->versions, i)), version))
            return strcmp(version, FIRST_STATELESS_VERSION) >= 0;
    return false;
}

static void refuse_version(Exchange *exchange)
{
    Pending *pending = &exchange->requests.items[0];
    AUTO_JSON json_t *data = json_new_object();

    json_put(data, "supported", json_incref(exchange->instance->versions));
    json_put(data, "requested", json_text(exchange->version));

    AUTO_FREE char *reply = refusal_text(pending->client_id, RPC_UNSUPPORTED_VERSION,
                                         "the server does not support this protocol version", data);

    exchange_answer(exchange, pending, 400, span_of(reply), OUTCOME_ERROR);
}

static void release(Exchange *exchange)
{
    AUTO_FREE char *request = TAKE_PTR(exchange->held);

    if (speaks(exchange->instance, exchange->version))
        worker_send(exchange->instance->worker, span_of(request));
    else
        refuse_version(exchange);
}

/* 400 with an error that the stateless era does not define is what makes a client fall back. */
void stateless_give_up(Instance *instance, const char *cause)
{
    Service *service = instance->service;
    Exchange *exchange;

    if (instance->is_closed)
        return;

    AUTO_FREE char *text =
        instance->is_of_older_era
            ? xstrdup(NEEDS_SESSION)
            : xasprintf(NEEDS_SESSION ", or else it is broken: on 'server/discover', %s", cause);

    TAILQ_FOREACH(exchange, &instance->exchanges, link)
    if (exchange->unanswered)
        exchange_fail(exchange, &exchange->requests.items[0], 400, RPC_NEEDS_SESSION, text);
    instance_close(instance, RPC_NEEDS_SESSION, text);
    if (instance->retired_why)
        return; /* The entry that replaced it may be another server altogether. */
    free(service->needs_session_why);
    service->needs_session_why = TAKE_PTR(text);
    service->needs_session_until_ms =
        clock_now_ms() + (instance->is_of_older_era ? CERTAIN_FOR_MS : DOUBTFUL_FOR_MS);
}

static json_t *read_versions(Span list)
{
    json_t *versions = json_new_array();
    JsonWalk walk = json_walk(list);

    for (Span key, item; json_walk_next(&walk, &key, &item);) {
        AUTO_JSON json_t *version = json_span_scalar(item, SHORT_VALUE_BYTES);

        if (json_is_string(version) && json_array_size(versions) < VERSIONS_MAX)
            json_push(versions, TAKE_PTR(version));
    }
    return versions;
}

static void on_discovered(Instance *instance, Span reply)
{
    int code = error_code_of(reply);
    Span list =
        code == RPC_UNSUPPORTED_VERSION
            ? json_span_get(json_span_get(json_span_get(reply, "error"), "data"), "supported")
            : json_span_get(json_span_get(reply, "result"), "supportedVersions");
    AUTO_JSON json_t *versions = read_versions(list);
    Exchange *exchange;

    if (code <= RPC_STARTUP_TIMEOUT && code > RPC_HTTP_REFUSED) {
        worker_end(instance->worker); /* That was `run`, and its end will tell the cause. */
    } else if (json_array_size(versions) == 0) {
        instance->is_of_older_era = true;
        /* The session that the client now begins will need the port that this one holds. */
        if (instance->service->recipe.holds_port)
            worker_end(instance->worker);
        else
            stateless_give_up(instance, "");
    } else {
        instance->is_established = true;
        instance->versions = TAKE_PTR(versions);
        TAILQ_FOREACH(exchange, &instance->exchanges, link)
        if (exchange->unanswered)
            release(exchange);
    }
}

static Span subscription_in(Span params_or_result)
{
    return json_span_get(json_span_get(params_or_result, "_meta"), SUBSCRIPTION_KEY);
}

static void on_reply(Exchange *exchange, Pending *pending, Span text)
{
    Instance *instance = exchange->instance;
    int code = error_code_of(text);
    Span subscription = pending->method == METHOD_LISTEN
                            ? subscription_in(json_span_get(text, "result"))
                            : (Span){0};
    AUTO_FREE char *reply =
        json_span_edit(text, (JsonEdit){json_span_get(text, "id"), pending->client_id},
                       (JsonEdit){subscription, pending->client_id});

    if (pending->method == METHOD_TOOLS_LIST && !instance->retired_why)
        mirror_learn(instance->service->mirrored, json_span_get(text, "result"));
    if (code == RPC_REQUEST_TIMEOUT || code == RPC_TOO_MANY_REQUESTS)
        instance->muted_until_ms = clock_now_ms() + MUTED_FOR_MS;
    exchange_answer(exchange, pending, status_for(code), span_of(reply),
                    code ? OUTCOME_ERROR : OUTCOME_RESULT);
}

/* A log message names no request. It can be told whose it is only while one alone is at work, and
 * none that was given up on may still be. */
static void send_log(Instance *instance, Span text)
{
    Exchange *exchange;
    Exchange *only = NULL;

    TAILQ_FOREACH(exchange, &instance->exchanges, link)
    {
        if (!exchange->unanswered || exchange_is_for(exchange, METHOD_LISTEN))
            continue;
        if (only)
            return;
        only = exchange;
    }
    if (only && only->wants_logs && clock_now_ms() >= instance->muted_until_ms)
        exchange_send(only, text);
}

void stateless_end_subscription(Exchange *exchange)
{
    if (!exchange->unanswered || !exchange_is_for(exchange, METHOD_LISTEN) ||
        !exchange->is_streaming)
        return;

    Pending *pending = &exchange->requests.items[0];
    AUTO_FREE char *reply =
        xasprintf("{\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":{\"resultType\":\"complete\","
                  "\"_meta\":{\"" SUBSCRIPTION_KEY "\":%s}}}",
                  pending->client_id, pending->client_id);

    exchange_answer(exchange, pending, 200, span_of(reply), OUTCOME_RESULT);
}

static void on_notification(Instance *instance, Span text, const Envelope *envelope)
{
    Span params = json_span_get(text, "params");
    Span subscription = subscription_in(params);
    Span token = {0};
    Exchange *exchange = NULL;
    const Pending *pending = NULL;

    if (envelope_calls(envelope, "notifications/cancelled")) {
        if (instance_find(instance, envelope->request_id.text, &exchange))
            stateless_end_subscription(exchange);
        return;
    }
    if (subscription.length) {
        AUTO_FREE char *id = xstrndup(subscription.text, MIN(subscription.length, TOKEN_MAX));

        pending = instance_find(instance, id, &exchange);
    } else if (envelope->progress_token.text[0]) {
        token = json_span_get(params, "progressToken");
        pending = instance_find_token(instance, envelope->progress_token.text, &exchange);
    } else if (envelope_calls(envelope, "notifications/message")) {
        send_log(instance, text);
    }
    if (!pending)
        return;

    AUTO_FREE char *edited = json_span_edit(text, (JsonEdit){subscription, pending->client_id},
                                            (JsonEdit){token, pending->client_token});

    exchange_send(exchange, span_of(edited));
}

static void on_message(Instance *instance, Span text, const Envelope *envelope)
{
    Exchange *exchange = NULL;

    if (!envelope->has_outcome) {
        if (envelope_is_request(envelope))
            instance_refuse_question(instance, envelope->id.text,
                                     "a client without a session cannot be sent requests");
        else if (text.length && instance->is_established)
            on_notification(instance, text, envelope);
        return;
    }
    if (!instance->is_established) {
        on_discovered(instance, text);
        return;
    }

    Pending *pending = instance_find(instance, envelope->id.text, &exchange);

    if (pending && text.length)
        on_reply(exchange, pending, text);
    else if (pending)
        exchange_fail_unfit(exchange, pending);
}

static void on_abandoned(Exchange *exchange)
{
    Instance *instance = exchange->instance;

    if (exchange->held)
        return;

    AUTO_FREE char *line = rpc_cancel_line(exchange->requests.items[0].id, "the client hung up");

    worker_send(instance->worker, (Span){line, strlen(line) - 1});
    if (!exchange_is_for(exchange, METHOD_LISTEN))
        instance->muted_until_ms = clock_now_ms() + MUTED_FOR_MS;
}

/* Generous, since here one slow reader would hold back the server's other clients. */
const Era STATELESS = {on_message, on_abandoned, .unsent_max = 16 << 20};

static Instance *find_or_start(Service *service, Refusal *refusal)
{
    Instance *instance;

    TAILQ_FOREACH(instance, &service->gateway->instances, link)
    if (instance->service == service && instance->era == &STATELESS && !instance->is_closed &&
        !instance->retired_why)
        return instance_has_room(instance, refusal) ? instance : NULL;
    if (clock_now_ms() < service->needs_session_until_ms) {
        decline(refusal, 400, RPC_NEEDS_SESSION, "%s", service->needs_session_why);
        return NULL;
    }
    instance = instance_start(service, &STATELESS, refusal);
    if (instance)
        worker_send(instance->worker, span_of(PROBE));
    return instance;
}

/* These went with the sessions. A server of both eras might obey them, for all its clients. */
static bool check_method(const Envelope *request, Refusal *refusal)
{
    static const char *const removed[] = {"initialize", "ping", "logging/setLevel",
                                          "resources/subscribe", "resources/unsubscribe"};

    for (size_t i = 0; i < ARRAY_LEN(removed); i++)
        if (envelope_calls(request, removed[i]))
            return decline(refusal, 404, RPC_METHOD_NOT_FOUND,
                           "'%s' exists only in the revisions that have sessions", removed[i]);
    return true;
}

static void hold(Exchange *exchange, const Message *request)
{
    Pending *pending = exchange_expect(exchange, &request->envelope);
    Span meta = json_span_get(request->params, "_meta");
    char digits[ID_DIGITS + 1];

    secret_make(digits, ID_DIGITS);
    free(pending->id);
    free(pending->token);
    pending->id = xasprintf("\"%s\"", digits);
    pending->token = xstrdup(*pending->client_token ? pending->id : "");
    exchange->wants_logs = json_span_get(meta, MCP_META("logLevel")).length > 0;
    exchange->version = xstrdup(http_header(exchange->call, "MCP-Protocol-Version"));
    exchange->held =
        json_span_edit(request->text, (JsonEdit){json_span_get(request->text, "id"), pending->id},
                       (JsonEdit){json_span_get(meta, "progressToken"), pending->id});
}

void stateless_post(Service *service, HttpCall *call, const Message *message)
{
    const Envelope *envelope = &message->envelope;
    Instance *instance = NULL;
    Refusal refusal;

    if (service->gateway->settings->sessions_only) {
        decline(&refusal, 400, RPC_NEEDS_SESSION,
                "this gateway serves only sessions, which begin with 'initialize'");
    } else if (!envelope->has_method) {
        decline(&refusal, 400, RPC_INVALID_REQUEST, "without a session, no reply may be posted");
    } else if (!envelope_is_request(envelope)) {
        /* This revision defines none over HTTP, and one could only be about others' requests. */
        http_respond(call, 202, NULL, (Span){0});
        return;
    } else if (mirror_check(call, message, service->mirrored, &refusal) &&
               check_method(envelope, &refusal)) {
        instance = find_or_start(service, &refusal);
    }
    if (!instance) {
        refusal_send(call, envelope->has_method ? envelope->id.text : NULL, &refusal);
        return;
    }

    Exchange *exchange = exchange_new(instance, call);

    hold(exchange, message);
    if (instance->is_established)
        release(exchange);
}
