/* Requests without a session, as revision 2026-07-28 has them.
 *
 * They share one sandbox for each server, as they would share a server's own HTTP port: a handle
 * or a subscription of one request must hold for the next. Each request gets an id that nobody can
 * guess, which also serves as its progress token, and only what names that id goes to its client.
 */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "gateway/mirror.h"
#include "gateway/state.h"
#include "mcp/json_span.h"
#include "mcp/rpc_error.h"

enum {
    ID_DIGITS = 24
};

#define SUBSCRIPTION_KEY MCP_META("subscriptionId")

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

static Span subscription_in(Span params_or_result)
{
    return json_span_get(json_span_get(params_or_result, "_meta"), SUBSCRIPTION_KEY);
}

static void on_reply(Exchange *exchange, Pending *pending, Span text)
{
    Instance *instance = exchange->instance;
    int code = reply_error_code(text);
    Span subscription = pending->method == METHOD_LISTEN
                            ? subscription_in(json_span_get(text, "result"))
                            : (Span){0};
    AUTO_FREE char *reply =
        json_span_edit(text, (JsonEdit){json_span_get(text, "id"), pending->client_id},
                       (JsonEdit){subscription, pending->client_id});

    if (pending->method == METHOD_TOOLS_LIST && !instance->retired_why)
        mirror_learn(instance->service->mirrored, json_span_get(text, "result"));
    exchange_answer(exchange, pending, status_for(code), span_of(reply),
                    code ? OUTCOME_ERROR : OUTCOME_RESULT);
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
    }
    /* A log message names no request, and may be about one that is long over: it goes nowhere. */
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
        discovery_read_answer(instance, text);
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
    if (exchange->held)
        return;

    AUTO_FREE char *line = rpc_cancel_line(exchange->requests.items[0].id, "the client hung up");

    worker_send(exchange->instance->worker, (Span){line, strlen(line) - 1});
}

void stateless_drop_subscription(Exchange *exchange, const char *why)
{
    if (!exchange->unanswered || !exchange_is_for(exchange, METHOD_LISTEN))
        return;
    on_abandoned(exchange);
    exchange_end(exchange, RPC_STOPPED, why);
}

/* Generous, since here one slow reader would hold back the server's other clients. */
const Era STATELESS = {on_message, on_abandoned, .unsent_max = 16 << 20};

/* These went with the sessions. A server of both eras might obey them, for all its clients. */
static bool check_method(const Envelope *request, Refusal *refusal)
{
    static const char *const removed[] = {"initialize",
                                          "ping",
                                          "logging/setLevel",
                                          "resources/subscribe",
                                          "resources/unsubscribe",
                                          "tasks/list",
                                          "tasks/result"};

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
        instance = discovery_find_or_start(service, &refusal);
    }
    if (!instance) {
        refusal_send(call, envelope->has_method ? envelope->id.text : NULL, &refusal);
        return;
    }

    Exchange *exchange = exchange_new(instance, call);

    hold(exchange, message);
    if (instance->is_established)
        discovery_release(exchange);
}
