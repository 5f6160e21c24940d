/* Stands in both directions of a session. It leaves tools out of lists, refuses calls of them, and
 * passes no message that it cannot read. Whatever it does not change passes byte for byte. */
#pragma once

#include <event2/buffer.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/notice.h"
#include "mcp/json_span.h"

typedef struct {
    const char *name; /* As JSON spells it, without the quotes. */
    Span definition;
    bool may_pass;
} ListedTool;

typedef struct {
    ListedTool *items;
    size_t count;
    bool was_asked_for; /* The page answers a tools/list. */
    bool ends_list;     /* It is the last page, and the handshake is over. */
} ToolPage;

typedef struct {
    void (*judge_page)(void *context, ToolPage *page); /* Sets each tool's `may_pass`. */

    /* On a refusal, `ret_rule` is the key of the option that refuses. */
    int (*judge_call)(void *context, const char *name, const char **ret_rule, Error *err);
    void *context;
} ToolJudge;

typedef struct ToolGuard ToolGuard;

ToolGuard *tool_guard_new(const ToolJudge *judge, const Notifier *notifier);

/* Logs the calls that are still open, so the notifier must still work. Takes NULL. */
void tool_guard_free(ToolGuard *guard);

/* Each takes any piece of a stream, and adds to `out` the lines that may pass.
 * `is_last` ends the stream. */
void tool_guard_from_client(ToolGuard *guard, const char *bytes, size_t size, bool is_last,
                            struct evbuffer *out);
void tool_guard_from_server(ToolGuard *guard, const char *bytes, size_t size, bool is_last,
                            struct evbuffer *out);

/* The bytes of the errors that answer refused requests. The caller bounds them by reading no more
 * from the client. */
size_t tool_guard_answers_size(const ToolGuard *guard);

/* The next of those lines, which the caller frees, or NULL. */
char *tool_guard_take_answer(ToolGuard *guard);

/* The request `id` has been answered in the server's place. */
void tool_guard_timed_out(ToolGuard *guard, const char *id);
