/* A response that waits for the server. It is plain JSON if the reply is all there is to send, and
 * becomes an event stream as soon as anything else must go first. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "gateway/state.h"
#include "net/events.h"

enum {
    QUIET_MS = 15000 /* Proxies end a response that is silent for a minute or less. */
};

void exchange_name_session(const Exchange *exchange)
{
    if (exchange->instance->era == &STATEFUL && !exchange->instance->is_established)
        http_add_header(exchange->call, "Mcp-Session-Id", exchange->instance->session_id);
}

void exchange_begin_stream(Exchange *exchange)
{
    if (exchange->is_streaming)
        return;
    exchange->is_streaming = true;
    exchange_name_session(exchange);
    http_add_header(exchange->call, "X-Accel-Buffering", "no");
    http_stream_begin(exchange->call, "text/event-stream");
}

/* Writing is also what finds a client that has vanished without a word. */
static void on_quiet(evutil_socket_t fd, short what, void *context)
{
    Exchange *exchange = context;
    const Span comment = span_of(":\n\n");

    (void)fd, (void)what;
    /* The status of a held request is what tells its client to fall back. */
    if (exchange->held)
        return;
    exchange_begin_stream(exchange);
    http_stream_send(exchange->call, &comment, 1);
}

static void on_drained(void *context)
{
    const Exchange *exchange = context;

    instance_settle(exchange->instance);
}

static void on_over(void *context)
{
    Exchange *exchange = context;
    Instance *instance = exchange->instance;

    exchange->call = NULL;
    exchange->is_done = true;
    if (exchange->unanswered)
        instance->era->on_abandoned(exchange);
    exchange_free(exchange);
    instance_settle(instance);
}

Exchange *exchange_new(Instance *instance, HttpCall *call)
{
    Exchange *exchange = xcalloc(1, sizeof *exchange);

    exchange->instance = instance;
    exchange->call = call;
    exchange->quiet =
        must_have(event_new(instance->service->gateway->loop, -1, EV_PERSIST, on_quiet, exchange));
    event_arm_for(exchange->quiet, QUIET_MS);
    http_watch(call, (HttpWatcher){on_drained, on_over, exchange});
    TAILQ_INSERT_TAIL(&instance->exchanges, exchange, link);
    instance_settle(instance);
    return exchange;
}

Pending *exchange_expect(Exchange *exchange, const Envelope *request)
{
    Pending *pending = LIST_APPEND(&exchange->requests);

    *pending = (Pending){
        .id = xstrdup(request->id.text),
        .token = xstrdup(request->offered_token.text),
        .client_id = xstrdup(request->id.text),
        .client_token = xstrdup(request->offered_token.text),
        .method = method_of(request),
        .started_us = clock_now_us(),
    };
    exchange->unanswered++;
    return pending;
}

bool exchange_is_for(const Exchange *exchange, Method method)
{
    return exchange->requests.count == 1 && exchange->requests.items[0].method == method;
}

void exchange_send(Exchange *exchange, Span message)
{
    const Span event[] = {span_of("event: message\ndata: "), message, span_of("\n\n")};

    exchange_begin_stream(exchange);
    http_stream_send(exchange->call, event, ARRAY_LEN(event));
}

static void finish(Exchange *exchange)
{
    if (exchange->is_streaming)
        http_stream_end(exchange->call);
    exchange->is_done = true;
    event_del(exchange->quiet);
}

static void settle(Exchange *exchange, Pending *pending, Outcome outcome)
{
    tally_request(&exchange->instance->service->tallies, pending->method, outcome,
                  clock_now_us() - pending->started_us);
    pending->is_answered = true;
    exchange->unanswered--;
}

void exchange_answer(Exchange *exchange, Pending *pending, int status, Span reply, Outcome outcome)
{
    settle(exchange, pending, outcome);
    if (!exchange->call)
        return;
    if (reply.length == 0)
        exchange_begin_stream(exchange);
    else if (exchange->is_streaming)
        exchange_send(exchange, reply);
    else
        http_respond(exchange->call, status, "application/json", reply);
    if (exchange->unanswered == 0)
        finish(exchange);
}

void exchange_fail(Exchange *exchange, Pending *pending, int status, int code, const char *why)
{
    AUTO_FREE char *reply = refusal_text(pending->client_id, code, why, NULL);

    exchange_answer(exchange, pending, status, span_of(reply), OUTCOME_ERROR);
}

void exchange_fail_unfit(Exchange *exchange, Pending *pending)
{
    AUTO_FREE char *why =
        xasprintf("the server's reply is larger than %s (see --max-reply), or is not text",
                  size_text(exchange->instance->service->gateway->settings->max_reply).text);

    exchange_fail(exchange, pending, 200, RPC_REPLY_TOO_LARGE, why);
}

void exchange_end(Exchange *exchange, int code, const char *why)
{
    for (size_t i = 0; i < exchange->requests.count; i++)
        if (!exchange->requests.items[i].is_answered)
            exchange_fail(exchange, &exchange->requests.items[i], 200, code, why);
    if (!exchange->is_done)
        finish(exchange);
}

void exchange_free(Exchange *exchange)
{
    for (size_t i = 0; i < exchange->requests.count; i++) {
        Pending *pending = &exchange->requests.items[i];

        if (!pending->is_answered)
            settle(exchange, pending, OUTCOME_CANCELLED);
        free(pending->id);
        free(pending->token);
        free(pending->client_id);
        free(pending->client_token);
    }
    if (exchange->call)
        http_watch(exchange->call, (HttpWatcher){0});
    TAILQ_REMOVE(&exchange->instance->exchanges, exchange, link);
    event_free(exchange->quiet);
    free(exchange->requests.items);
    free(exchange->held);
    free(exchange->version);
    free(exchange);
}
