/* From a request to whoever answers it. All that the head can decide is decided before the body is
 * read, so a stranger makes the gateway keep no more than a head. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "gateway/mirror.h"
#include "gateway/state.h"

#define JSON_TYPE "application/json"
#define STREAM_TYPE "text/event-stream"

static bool method_is(const HttpCall *call, const char *method)
{
    return text_equal(http_method(call), method);
}

static bool refuse_method(HttpCall *call, const char *allowed, Refusal *refusal)
{
    http_add_header(call, "Allow", allowed);
    return decline(refusal, 405, RPC_HTTP_REFUSED, "this path takes only %s", allowed);
}

static void answer_health(const Gateway *gateway, HttpCall *call)
{
    Refusal refusal;

    if (method_is(call, "GET") || method_is(call, "HEAD")) {
        http_respond(call, gateway->is_draining ? 503 : 200, "text/plain",
                     span_of(gateway->is_draining ? "draining\n" : "ok\n"));
    } else {
        refuse_method(call, "GET, HEAD", &refusal);
        refusal_send(call, NULL, &refusal);
    }
}

static Service *find_service(Gateway *gateway, const HttpCall *call, Refusal *refusal)
{
    const char *path = http_path(call);
    Service *service = NULL;

    if (text_equal(path, "/mcp") || text_starts_with(path, "/mcp/")) {
        const char *rest = path + strlen("/mcp") + (path[strlen("/mcp")] == '/');
        AUTO_FREE char *name = xstrndup(rest, strlen(rest) - text_ends_with(rest, "/"));

        service = services_find(gateway, *name ? name : NULL);
    }
    if (service)
        return service;

    AUTO_STRLIST StrList paths = {0};

    TAILQ_FOREACH(service, &gateway->services, link)
    if (!service->is_removed)
        strlist_addf(&paths, "/mcp/%s", service->name);

    AUTO_FREE char *all = strlist_join(&paths, ", ");

    decline(refusal, 404, RPC_HTTP_REFUSED, "no server is at this path; there are %s", all);
    return NULL;
}

static bool accepts(const HttpCall *call, const char *type)
{
    AUTO_FREE char *family = xasprintf("%.*s/*", (int)strcspn(type, "/"), type);

    return !http_header(call, "Accept") || http_header_lists(call, "Accept", type) ||
           http_header_lists(call, "Accept", family) || http_header_lists(call, "Accept", "*/*");
}

static bool check_endpoint(HttpCall *call, Refusal *refusal)
{
    const char *type = http_header(call, "Content-Type") ?: "";

    if (method_is(call, "POST")) {
        if (!accepts(call, JSON_TYPE) || !accepts(call, STREAM_TYPE))
            return decline(refusal, 406, RPC_HTTP_REFUSED,
                           "Accept must list both " JSON_TYPE " and " STREAM_TYPE);
        return (span_is((Span){type, strcspn(type, "; \t")}, JSON_TYPE) &&
                !http_header(call, "Content-Encoding")) ||
               decline(refusal, 415, RPC_HTTP_REFUSED,
                       "Content-Type must be " JSON_TYPE ", without a Content-Encoding");
    }
    if (!method_is(call, "GET") && !method_is(call, "DELETE"))
        return refuse_method(call, "GET, POST, DELETE", refusal);
    if (mirror_claims_stateless(call, &(Post){0}))
        return refuse_method(call, "POST", refusal);
    return method_is(call, "DELETE") || accepts(call, STREAM_TYPE) ||
           decline(refusal, 406, RPC_HTTP_REFUSED, "Accept must list " STREAM_TYPE);
}

static bool check_route(Gateway *gateway, HttpCall *call, Refusal *refusal)
{
    if (text_equal(http_path(call), "/metrics"))
        return method_is(call, "GET") || refuse_method(call, "GET", refusal);
    return find_service(gateway, call, refusal) && check_endpoint(call, refusal);
}

static void on_head(void *context, HttpCall *call)
{
    Gateway *gateway = context;
    Refusal refusal;

    if (text_equal(http_path(call), "/health")) {
        answer_health(gateway, call);
        return;
    }

    bool is_welcome = access_check_source(&gateway->access, call, &refusal);

    if (is_welcome && access_answer_preflight(&gateway->access, call))
        return;
    if (!is_welcome || !access_check_bearer(&gateway->access, call, &refusal) ||
        !check_route(gateway, call, &refusal))
        refusal_send(call, NULL, &refusal);
}

static void on_post(Service *service, HttpCall *call, char *body, size_t size)
{
    __attribute__((cleanup(post_clear))) Post post = {0};
    Refusal refusal;

    if (!post_read(body, size, &post, &refusal)) {
        refusal_send(call, NULL, &refusal);
    } else if (!mirror_claims_stateless(call, &post)) {
        stateful_post(service, call, &post);
    } else if (!post.is_batch) {
        stateless_post(service, call, &post.items[0]);
    } else {
        decline(&refusal, 400, RPC_INVALID_REQUEST, "this revision of the protocol has no batches");
        refusal_send(call, NULL, &refusal);
    }
}

static void on_request(void *context, HttpCall *call, char *body, size_t size)
{
    Gateway *gateway = context;
    Refusal refusal;

    /* The token and the server are checked again, since a reload may have come before the end of
     * the body. */
    if (!access_check_bearer(&gateway->access, call, &refusal)) {
        refusal_send(call, NULL, &refusal);
        return;
    }
    if (text_equal(http_path(call), "/metrics")) {
        scrape_answer(gateway, call);
        return;
    }

    Service *service = find_service(gateway, call, &refusal);

    if (!service)
        refusal_send(call, NULL, &refusal);
    else if (method_is(call, "POST"))
        on_post(service, call, body, size);
    else if (method_is(call, "GET"))
        stateful_get(service, call);
    else
        stateful_delete(service, call);
}

static void on_fault(HttpCall *call, int status, const char *why)
{
    Refusal refusal;

    decline(&refusal, status, status == 503 ? RPC_UNAVAILABLE : RPC_HTTP_REFUSED, "%s", why);
    refusal_send(call, NULL, &refusal);
}

HttpSetup routes_setup(Gateway *gateway)
{
    return (HttpSetup){
        .max_connections = gateway->settings->max_connections,
        .max_body = gateway->settings->max_body,
        .client_ms = gateway->settings->client_ms,
        .on_head = on_head,
        .on_request = on_request,
        .on_fault = on_fault,
        .context = gateway,
    };
}
