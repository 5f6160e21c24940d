/* Follows what a client sends, to find each place where it names a site.
 *
 * The first bytes choose the protocol. In TLS that place is the ClientHello, and a second one if
 * the far side asks for a retry; nothing after it can be read. In HTTP/1 it is the head of every
 * request, so bodies are framed to find the next. After PostgreSQL's request for TLS, an upgrade or
 * a CONNECT, the protocol is chosen afresh. Any other protocol passes unread.
 *
 * This is a pure state machine: the caller holds the bytes, and judges the names. */
#pragma once

#include "net/http_request.h"
#include "net/tls_hello.h"

enum {
    INSPECT_HOLD_MAX = 64 * 1024 /* The inspector never waits for more than this. */
};

typedef enum {
    INSPECT_PROTOCOL,
    INSPECT_LONG_LINE,
    INSPECT_TLS_HELLO,
    INSPECT_TLS_ANSWER,
    INSPECT_TLS_RETRY,
    INSPECT_HTTP_HEAD,
    INSPECT_HTTP_CHUNK,
    INSPECT_HTTP_CHUNK_END,
    INSPECT_HTTP_TRAILER,
    INSPECT_DONE,
} InspectState;

/* Starts zeroed. */
typedef struct {
    InspectState state;
    InspectState after_body;
    bool http_only; /* Set by the caller: no upgrade will happen, so only requests may follow. */
    bool has_retried;
    size_t version_matched; /* How much of "HTTP/" a long line has just shown. */
    uint8_t answer[TLS_RETRY_SIZE];
    size_t answer_size;
} Inspector;

typedef enum {
    FINDING_INCOMPLETE,   /* Hold the bytes, and ask again with more. */
    FINDING_UNDECIDED,    /* Ask again with more. These may be sent meanwhile: they name nothing. */
    FINDING_AWAIT_ANSWER, /* Hold the bytes until inspector_hear has had the far side's. */
    FINDING_PLAIN,        /* `size` bytes name nothing. They need not all have come yet. */
    FINDING_TLS_HELLO,    /* `size` bytes that name `server_name`. */
    FINDING_HTTP_REQUEST, /* `size` bytes of `request`, and then `body_size` plain ones. */
    FINDING_ANY_SITE,     /* `protocol` can name sites in the clear, but the rest is unread. */
    FINDING_UNREADABLE,   /* These and all later bytes. */
    FINDING_BROKEN,       /* `protocol` says which. */
} FindingKind;

typedef struct {
    FindingKind kind;
    uint64_t size;
    uint64_t body_size;
    Host server_name;
    HttpRequest request;
    const char *protocol;
} Finding;

/* `bytes` starts after all that earlier findings covered, and is not empty. */
Finding inspector_next(Inspector *inspector, const uint8_t *bytes, size_t size);

/* While this holds, pass the far side's bytes to inspector_hear. */
bool inspector_wants_to_hear(const Inspector *inspector);
void inspector_hear(Inspector *inspector, const uint8_t *bytes, size_t size);
