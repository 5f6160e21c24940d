/* Starting the sandbox that stateless requests share.
 *
 * An older server may well answer such requests, and keep one client's state for the next. So they
 * are held until the server has shown, in its answer to `server/discover`, that it is new. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "gateway/mirror.h"
#include "gateway/state.h"
#include "mcp/json_span.h"
#include "mcp/rpc_error.h"

enum {
    VERSIONS_MAX = 32,
    VERSION_MAX_BYTES = 64,
    CERTAIN_FOR_MS = 600000,
    DOUBTFUL_FOR_MS = 5000,
};

#define NEEDS_SESSION "this server needs a session, which begins with 'initialize'"
#define PROBE_ID "\"mcpcage-discover\""

static const char PROBE[] =
    "{\"jsonrpc\":\"2.0\",\"id\":" PROBE_ID
    ",\"method\":\"server/discover\",\"params\":{\"_meta\":{"
    "\"io.modelcontextprotocol/protocolVersion\":\"" FIRST_STATELESS_VERSION "\","
    "\"io.modelcontextprotocol/clientCapabilities\":{}}}}";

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

void discovery_release(Exchange *exchange)
{
    AUTO_FREE char *request = TAKE_PTR(exchange->held);

    if (speaks(exchange->instance, exchange->version))
        worker_send(exchange->instance->worker, span_of(request));
    else
        refuse_version(exchange);
}

/* 400 with an error that the stateless era does not define is what makes a client fall back. */
void discovery_give_up(Instance *instance, const char *cause)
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

    for (Span item = {0}; json_span_begins(list, '[') && span_next(list, &item);) {
        AUTO_JSON json_t *version = json_span_scalar(item, VERSION_MAX_BYTES);

        if (json_is_string(version) && json_array_size(versions) < VERSIONS_MAX)
            json_push(versions, TAKE_PTR(version));
    }
    return versions;
}

void discovery_read_answer(Instance *instance, Span reply)
{
    int code = reply_error_code(reply);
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
        if (instance->service->holds_port)
            worker_end(instance->worker);
        else
            discovery_give_up(instance, "");
    } else {
        instance->is_established = true;
        instance->versions = TAKE_PTR(versions);
        TAILQ_FOREACH(exchange, &instance->exchanges, link)
        if (exchange->unanswered)
            discovery_release(exchange);
    }
}

Instance *discovery_find_or_start(Service *service, Refusal *refusal)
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
