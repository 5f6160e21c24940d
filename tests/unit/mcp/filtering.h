/* A reply filter on a session in which request 1 has timed out and request 2 waits. */
#pragma once

#include <stdlib.h>

#include "base/alloc.h"
#include "mcp/reply_filter.h"
#include "scan.h"

typedef struct {
    Session *session;
    struct evbuffer *out;
    ReplyFilter *filter;
} Filtering;

/* Without `times_out`, request 1 waits too. */
static inline Filtering filtering_begin(bool times_out)
{
    Filtering it = {.session = session_new(UNLIMITED, 10), .out = must_have(evbuffer_new())};
    DueRequest due;

    it.filter = reply_filter_new(it.session, it.out);
    session_from_client(it.session, envelope_of("{'jsonrpc':'2.0','id':1,'method':'m'}"), 0);
    session_from_client(it.session, envelope_of("{'jsonrpc':'2.0','id':2,'method':'m'}"), 5);
    if (times_out && session_take_due(it.session, 10, &due))
        free(due.request);
    return it;
}

static inline void filtering_release(Filtering *it)
{
    while (reply_filter_is_releasing(it->filter))
        reply_filter_release(it->filter);
}

static inline void filtering_feed(Filtering *it, const char *bytes, size_t size, size_t piece)
{
    for (size_t used = 0; size > 0; bytes += used, size -= used) {
        used = reply_filter_feed(it->filter, bytes, size < piece ? size : piece, 10);
        filtering_release(it);
    }
}

static inline void filtering_end(Filtering *it)
{
    reply_filter_free(it->filter);
    evbuffer_free(it->out);
    session_free(it->session);
}
