/* The relay's stream from the server to the client, with our answers between its lines. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "mcp/reply_filter.h"
#include "mcp/session.h"
#include "mcp/tool_guard.h"
#include "supervisor/relay_port.h"

/* Where answers come from. */
typedef struct {
    uint64_t (*deadline)(void *context);        /* When the next one is due. */
    char *(*take)(void *context, uint64_t now); /* A line to send and free, or NULL. */
    void *context;
} AnswerSource;

typedef struct {
    Port server;
    Sink client;
    ToolGuard *guard;        /* NULL without one. */
    struct evbuffer *passed; /* By the guard, and not yet shown to the filter. */
    ReplyFilter *filter;
    AnswerSource answers;
    uint64_t grace_ms;
    uint64_t held_up_at; /* When the client was last seen to hold up the server. */

    /* An answer is overdue once its deadline has come and the server's pipe has been read after
     * that: a reply that was waiting there is in time. */
    bool has_looked, is_overdue;
    uint64_t overdue_since, bytes_since_overdue;

    size_t start, end; /* What is left of the chunk. */
    char chunk[PORT_CHUNK];
} RelayOutput;

void relay_output_init(RelayOutput *output, Session *session, ToolGuard *guard, uint64_t request_ms,
                       AnswerSource answers);
void relay_output_clear(RelayOutput *output);

/* Reads and writes what it can, and adds the answers that are due. With `is_last`, an empty pipe is
 * at its end. */
void relay_output_pump(RelayOutput *output, bool is_last, uint64_t now);

/* When to pump again though no port wakes, or UNLIMITED. */
uint64_t relay_output_deadline(const RelayOutput *output);

/* Whether the server's stream has ended, and all of it has been queued. */
bool relay_output_is_drained(const RelayOutput *output);
