/* Follows one MCP session from the envelopes that pass each way, and says what has timed out.
 *
 * It does no input or output and reads no clock: `now` is in milliseconds and never goes back.
 * A timeout may be UNLIMITED, and so is a deadline that is not set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/units.h"
#include "mcp/envelope.h"
#include "mcp/requests.h"

enum {
    SESSION_WAITING_MAX = 16384,
    SESSION_BYTES_MAX = 4 << 20, /* For the same requests, which matters where ids are long. */
    SESSION_CROWDING_MS = 1000,

    /* A server can always keep a question to the client open, so the time that one request may
     * spend paused is limited to this many request timeouts. */
    SESSION_PAUSE_FACTOR = 10,
};

typedef struct Session Session;

Session *session_new(uint64_t startup_ms, uint64_t request_ms);
void session_free(Session *session);

void session_from_client(Session *session, const Envelope *message, uint64_t now);

/* For a message that was discarded because the server has read nothing since `stalled_since`.
 * A request is due at once. */
void session_undelivered(Session *session, const Envelope *message, uint64_t stalled_since,
                         uint64_t now);

/* The client can answer no more questions, so none pauses the clocks from here on. */
void session_client_ended(Session *session, uint64_t now);

/* Returns false for a late reply, which must not reach the client. */
bool session_from_server(Session *session, const Envelope *message, uint64_t now);

/* Whether session_from_server may return false, which is so once a request has been given up on.
 * Clients match ids loosely, so from then on a reply that matches no waiting request is late. */
bool session_drops_replies(const Session *session);

bool session_is_mcp(const Session *session);
bool session_has_replied(const Session *session);

/* The requests that are due a reply, without those that stay open by design. */
size_t session_waiting(const Session *session);

/* Whether no request of any kind waits. */
bool session_is_empty(const Session *session);

/* How many requests had an id too long to keep, and so have no timeout. */
uint64_t session_untracked(const Session *session);

/* Too many requests wait, and the caller bounds memory by taking in no more. If no reply makes room
 * within SESSION_CROWDING_MS, the oldest become due. */
bool session_is_overfull(const Session *session);

void session_extend_startup(Session *session, uint64_t ms);
uint64_t session_startup_deadline(const Session *session);
uint64_t session_request_deadline(const Session *session);

typedef struct {
    Request *request; /* The caller frees it. */
    bool is_crowded_out;
    uint64_t reached; /* Milliseconds without life, or requests waiting if it is crowded out. */
    bool should_cancel;
} DueRequest;

/* Gives up on one request whose deadline has come. The caller answers it. */
bool session_take_due(Session *session, uint64_t now, DueRequest *ret);

/* Gives up on any one request, or returns NULL. The caller answers it and frees it. */
Request *session_take_any(Session *session, uint64_t now);

/* `since` + `duration`, or UNLIMITED where that does not fit. */
static inline uint64_t deadline_after(uint64_t since, uint64_t duration)
{
    return duration > UNLIMITED - since ? UNLIMITED : since + duration;
}

static inline uint64_t deadline_earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}
