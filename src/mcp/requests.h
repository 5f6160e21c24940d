/* The requests that wait for a reply: found by id or by progress token in logarithmic time,
 * whatever the ids are, and queued oldest first. Several may share an id or a token. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#include "mcp/envelope.h"

typedef enum {
    REQUEST_TIMED,
    REQUEST_OPEN,        /* Stays open by design. */
    REQUEST_UNDELIVERED, /* The server had stopped reading, and never got it. */
    REQUEST_KINDS
} RequestKind;

typedef struct Request {
    const char *id, *token; /* Spelled as in a Token. */
    const char *method;     /* Without its quotes, and shortened if need be. */
    RequestKind kind;
    uint64_t started_ms;
    uint64_t paused_before_ms; /* How long the session had been paused, in all, by then. */

    uint64_t serial;
    size_t size;
    TAILQ_ENTRY(Request) link;
    char texts[];
} Request;

typedef struct {
    TAILQ_HEAD(, Request) queues[REQUEST_KINDS];
    size_t counts[REQUEST_KINDS];
    size_t count, bytes;
    uint64_t last_serial;
    void *by_id, *by_token;
} Requests;

void requests_init(Requests *requests);
void requests_clear(Requests *requests);

Request *requests_add(Requests *requests, const Envelope *envelope, RequestKind kind);

/* Hands the request to the caller, who frees it with free(). */
Request *requests_take(Requests *requests, Request *request);

void requests_make_newest(Requests *requests, Request *request);

/* Each gives NULL where there is none. */
Request *requests_find_id(const Requests *requests, const char *id);
Request *requests_find_token(const Requests *requests, const char *token);
Request *requests_oldest(const Requests *requests, RequestKind kind);
