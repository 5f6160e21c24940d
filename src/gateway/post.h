/* The body of a POST, checked so strictly that no server need choke on it or pass over it in
 * silence, and made fit for one line. */
#pragma once

#include "gateway/refusal.h"
#include "mcp/envelope.h"

enum {
    POST_BATCH_MAX = 100
};

typedef struct {
    Span text;
    Span params; /* Empty, or an object. */
    Envelope envelope;
} Message;

typedef struct {
    Message *items;
    size_t count;
    bool is_batch;
} Post;

/* The messages point into `body`, which ends with a NUL. Its line breaks become spaces. */
bool post_read(char *body, size_t size, Post *post, Refusal *refusal);
void post_clear(Post *post);

/* Scans text that should be one message. */
bool envelope_read(Span text, Envelope *ret);

bool envelope_is_request(const Envelope *envelope);
bool envelope_calls(const Envelope *envelope, const char *method);

/* 0 for a result. */
int reply_error_code(Span reply);
