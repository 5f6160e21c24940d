/* An HTTP/1 server with a bound on everything that a peer can make it keep or wait for.
 *
 * libevent's own reads a whole body before it asks anyone, and has no cap on connections and no
 * deadline for a request. So this is a state machine around the parser of net/http_request.h.
 * Handlers are called only from the event loop, never from within one of these functions. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>

#include "net/http_request.h"

enum {
    HTTP_HEAD_MAX = 16 << 10,
    HTTP_HEADERS_MAX = 128,
    HTTP_SPARE_CONNECTIONS = 64, /* So that a full server can still say so. */
    HTTP_STATUS_END = 600,
};

typedef struct HttpServer HttpServer;
typedef struct HttpCall HttpCall; /* A connection, and the request that it is on. */

typedef struct {
    uint64_t max_connections, max_body, client_ms;
    /* Either answers, and the body is never read, or lets the request in. */
    void (*on_head)(void *context, HttpCall *call);
    /* Answers, or watches the call. The body may be changed, and lasts until this returns. */
    void (*on_request)(void *context, HttpCall *call, char *body, size_t size);
    /* Must answer with `status`: the request broke a rule of HTTP, or a cap. */
    void (*on_fault)(HttpCall *call, int status, const char *why);
    void *context;
} HttpSetup;

typedef struct {
    void (*on_drained)(void *context); /* All that was sent so far has left. */
    void (*on_over)(void *context);    /* The response has left, or the client. The call is void. */
    void *context;
} HttpWatcher;

typedef struct {
    size_t connections;
    size_t busy; /* Those with a request that was let in. */
    uint64_t responses[HTTP_STATUS_END];
} HttpFigures;

HttpServer *http_server_new(struct event_base *loop, const HttpSetup *setup);
void http_server_free(HttpServer *server);
void http_server_accept(void *context, int fd); /* An AcceptFunction, for an HttpServer. */
const HttpFigures *http_server_figures(const HttpServer *server);

const char *http_method(const HttpCall *call);
const char *http_path(const HttpCall *call); /* Without the query. */
const Host *http_host(const HttpCall *call);
const char *http_header(const HttpCall *call, const char *name); /* NULL if there is none. */

/* Whether a header that is a list has `item`, with or without parameters. */
bool http_header_lists(const HttpCall *call, const char *name, const char *item);

/* Before the response begins. `value` must hold no line break. */
void http_add_header(HttpCall *call, const char *name, const char *value);

/* A whole response. `type` is NULL where there is no body. */
void http_respond(HttpCall *call, int status, const char *type, Span body);

/* A response of status 200 whose length is not known. */
void http_stream_begin(HttpCall *call, const char *type);
void http_stream_send(HttpCall *call, const Span *parts, size_t count);
void http_stream_end(HttpCall *call);

size_t http_unsent(const HttpCall *call);
void http_watch(HttpCall *call, HttpWatcher watcher);
