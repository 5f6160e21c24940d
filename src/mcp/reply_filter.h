/* The server's stream on its way to the client: shows each message to the session, and leaves out
 * late replies. Until the session drops replies, every byte passes at once. From then on a line of
 * JSON is held back until it ends, since its id may come last. */
#pragma once

#include <event2/buffer.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "mcp/session.h"

typedef struct ReplyFilter ReplyFilter;

/* Borrows both. What passes is added to `out`. */
ReplyFilter *reply_filter_new(Session *session, struct evbuffer *out);
void reply_filter_free(ReplyFilter *filter);

/* Takes bytes, up to one line's end at most, and returns how many. The caller can then stop while
 * `out` is full, or add a line of its own. Only for a filter that is not releasing. */
size_t reply_filter_feed(ReplyFilter *filter, const char *bytes, size_t size, uint64_t now);

/* The stream has ended, perhaps within a line. Only for a filter that is not releasing. */
void reply_filter_end(ReplyFilter *filter, uint64_t now);

/* Held bytes have been found fit to pass. Each reply_filter_release adds some of them to `out`. */
bool reply_filter_is_releasing(const ReplyFilter *filter);
void reply_filter_release(ReplyFilter *filter);

/* Whether `out` ends within a line, so that nothing else may be added to it. */
bool reply_filter_is_mid_line(const ReplyFilter *filter);

/* Ends that line here. If it began as JSON, the rest of it is discarded when it comes.
 * Only for a filter that is not releasing. */
void reply_filter_cut_line(ReplyFilter *filter, uint64_t now);
