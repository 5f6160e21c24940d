/* Carries bytes between the client's three descriptors and the server's three pipes, exactly and
 * with back-pressure, and holds the session in them to its startup and request timeouts.
 *
 * SIGPIPE must be ignored. Callbacks come from the event loop, never from within a call to a relay
 * function. They may call any of these functions, except that only `done` may call relay_free. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/notice.h"
#include "mcp/rpc_error.h"
#include "mcp/tool_guard.h"
#include "policy/policy.h"

typedef struct Relay Relay;

/* Each but client_wrote is called at most once, and none after relay_finish. Any may be NULL. */
typedef struct {
    void (*client_wrote)(void *context);
    void (*first_reply)(void *context);

    /* The client will write no more. This is noticed even while back-pressure holds some of its
     * bytes unread. The relay closes the server's input by itself, after the last of them.
     * `is_mcp`: the client has sent a JSON-RPC request, or the server has answered one.
     * `waiting`: the requests that are due a reply, but for those that stay open by design. */
    void (*input_ended)(void *context, bool is_mcp, size_t waiting);

    /* Follows an input_ended whose `waiting` was not 0, once each is answered or has timed out. */
    void (*all_answered)(void *context);

    /* Nobody reads our output any more. The relay has closed the server's output, whose next
     * write raises SIGPIPE as it would unconfined. */
    void (*output_gone)(void *context, bool is_mcp);

    /* The caller is to show `notice`, end the server, and pass `failure` to relay_finish.
     * Both last until relay_free. */
    void (*startup_timeout)(void *context, const Notice *notice, const RpcError *failure);

    void *context;
} RelayCallbacks;

typedef struct {
    int input, output, errors;
} RelayFds;

typedef struct {
    RelayFds client;         /* 0, 1 and 2, of any kind. Borrowed; their flags are never changed. */
    RelayFds server;         /* Our ends of its pipes. Taken over, also on failure. */
    TimeoutsPolicy timeouts; /* The lifetime is the caller's to enforce. */
    Notifier notifier;       /* Told of each request that times out or is refused. */
    RelayCallbacks callbacks;
    ToolGuard *guard; /* Borrowed, or NULL. */
    /* A person is to judge what follows the server's output, so that must not steer a terminal. */
    bool defuses;
} RelaySetup;

/* Nothing is read until the loop runs. */
int relay_new(struct event_base *base, const RelaySetup *setup, Relay **ret, Error *err);

/* Queues whole lines of our own for standard error, starting on a fresh line. `text` is written as
 * it is, with a newline added if it lacks one. Never blocks: while the client does not read, lines
 * beyond a bound are counted and dropped. Works until relay_free. */
void relay_say(Relay *relay, const char *text);

/* Adds to the startup timeout, whether or not its clock has begun. */
void relay_extend_startup(Relay *relay, uint64_t ms);

/* The requests that are due a reply, but for those that stay open by design. */
size_t relay_waiting(const Relay *relay);

/* Whether the stream has shown itself to be an MCP session so far. */
bool relay_is_mcp(const Relay *relay);

/* Whether a write to standard output failed, other than by its reader's leaving. The server may not
 * know, since its own write had succeeded. */
bool relay_has_lost_output(const Relay *relay);

/* For when the server's tree is dead. Passes on what the server wrote. Given a `failure`, which is
 * copied, then closes a half-written line and answers each waiting request with it, also those that
 * the client had written and we had not read. Calls `done`, with the callbacks' context, once that
 * is delivered or the client has gone. A client that stalls is given up on, except that the reader
 * of a plain command that did not fail may take as long as it likes: go on heeding signals. */
void relay_finish(Relay *relay, const RpcError *failure, void (*done)(void *context));

/* May be called at any stage, and with NULL. What is still queued is lost. */
void relay_free(Relay *relay);
