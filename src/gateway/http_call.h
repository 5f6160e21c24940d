/* The state of a connection, shared by the http*.c files. */
#pragma once

#include <sys/queue.h>

#include "gateway/http.h"

typedef enum {
    READING_HEAD,
    READING_DATA, /* A body of known length, or one chunk. */
    READING_CHUNK_END,
    READING_CHUNK_SIZE,
    READING_TRAILERS,
    RESPONDING,
    LINGERING, /* Closing with bytes unread would send a reset, which can destroy the response. */
} HttpPhase;

typedef struct {
    const char *name, *value;
} HttpHeader;

/* What lasts for one request. */
typedef struct {
    char *head; /* The strings below point into it. */
    const char *method, *path;
    HttpHeader *headers;
    size_t header_count;
    Host host;
    bool is_chunked, is_old; /* is_old: HTTP/1.0. */
    uint64_t data_left;
    size_t searched_bytes, framing_bytes, unrewarded_bytes;
    bool has_begun, is_let_in, is_read, is_answered, is_last;
    HttpWatcher watcher;
} HttpTurn;

struct HttpCall {
    HttpServer *server;
    int fd;
    struct event *readable, *writable, *deadline;
    struct evbuffer *input, *body, *extra_headers, *output;
    HttpPhase phase;
    HttpTurn turn;
    bool is_known; /* A request of its was once let in. */
    bool is_stalled;
    TAILQ_ENTRY(HttpCall) link;
};

struct HttpServer {
    struct event_base *loop;
    HttpSetup setup;
    TAILQ_HEAD(, HttpCall) calls; /* The one that has waited longest for a request comes first. */
    HttpFigures figures;
};

/* http_write.c: nothing more is read, and only a client that takes no bytes has a deadline. */
void http_await_response(HttpCall *call);

/* http_read.c: uses up the input, as far as the phase allows. */
void http_read(HttpCall *call);
void http_fault(HttpCall *call, int status, const char *why);
