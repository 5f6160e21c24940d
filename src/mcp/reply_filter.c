#include "mcp/reply_filter.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "mcp/scanner.h"
#include "mcp/spool.h"

typedef enum {
    LINE_NOT_BEGUN,
    LINE_PASSING,
    LINE_HELD,
    LINE_DISCARDED,
} LineMode;

struct ReplyFilter {
    Session *session;
    struct evbuffer *out;
    Scanner *scanner;
    LineMode mode;
    Spool held;
    bool is_releasing;
    bool is_mid_line;

    /* A late reply leaves a held batch together with one comma: the one before it, or, where no
     * item has been kept yet, the one after it. */
    bool is_batch;
    size_t item_start;
    bool has_kept_item;
    bool owes_comma;
};

ReplyFilter *reply_filter_new(Session *session, struct evbuffer *out)
{
    ReplyFilter *filter = xcalloc(1, sizeof *filter);

    filter->session = session;
    filter->out = out;
    filter->scanner = scanner_new();
    filter->held = SPOOL_EMPTY;
    return filter;
}

void reply_filter_free(ReplyFilter *filter)
{
    if (!filter)
        return;
    spool_truncate(&filter->held, 0);
    scanner_free(filter->scanner);
    free(filter);
}

/* Bytes that pass while the spool is being released queue up behind it. */
static void emit(ReplyFilter *filter, const char *bytes, size_t size)
{
    if (size == 0 || filter->mode == LINE_DISCARDED)
        return;
    if (filter->mode != LINE_HELD)
        filter->is_mid_line = bytes[size - 1] != '\n';
    if (filter->mode != LINE_HELD && !filter->is_releasing)
        buffer_add(filter->out, bytes, size);
    else if (!spool_add(&filter->held, bytes, size) && filter->mode == LINE_HELD)
        filter->is_releasing = true;
}

static void stop_holding(ReplyFilter *filter)
{
    if (filter->mode != LINE_HELD)
        return;
    filter->mode = LINE_PASSING;
    filter->is_releasing = spool_size(&filter->held) > 0;
    filter->is_mid_line = filter->is_releasing;
}

static void drop_line(ReplyFilter *filter)
{
    if (filter->mode == LINE_HELD) {
        spool_truncate(&filter->held, 0);
    } else {
        /* It was too large to hold, and is on its way. No parser accepts it with this ending. */
        emit(filter, "!\n", 2);
    }
    filter->mode = LINE_DISCARDED;
}

static void judge_batch_item(ReplyFilter *filter, uint64_t now)
{
    if (session_from_server(filter->session, scanner_envelope(filter->scanner), now))
        return;
    if (filter->mode != LINE_HELD) {
        drop_line(filter);
        return;
    }
    spool_truncate(&filter->held, filter->item_start);
    filter->owes_comma = !filter->has_kept_item;
}

/* A lone message counts only now, because clients ignore one with anything else on its line. */
static void judge_line(ReplyFilter *filter, uint64_t now)
{
    if (filter->mode == LINE_DISCARDED)
        return;
    if (scanner_has_lone_message(filter->scanner)) {
        if (!session_from_server(filter->session, scanner_envelope(filter->scanner), now))
            drop_line(filter);
    } else if (filter->mode == LINE_HELD && filter->owes_comma) {
        drop_line(filter); /* Nothing is left of the batch. */
    }
    stop_holding(filter);
}

static void next_line(ReplyFilter *filter)
{
    scanner_next_line(filter->scanner);
    filter->mode = LINE_NOT_BEGUN;
    filter->is_batch = false;
    filter->has_kept_item = false;
    filter->owes_comma = false;
}

static size_t feed_to_event(ReplyFilter *filter, const char *bytes, size_t size, uint64_t now)
{
    size_t used;
    ScanEvent event = scanner_feed(filter->scanner, bytes, size, &used);
    bool skips_comma = event == SCAN_BATCH_COMMA && filter->owes_comma;

    emit(filter, bytes, skips_comma ? used - 1 : used);
    if (filter->is_releasing || !scanner_may_be_json(filter->scanner))
        stop_holding(filter);

    if (skips_comma) {
        filter->owes_comma = false;
    } else if (event == SCAN_BATCH_OPEN) {
        filter->is_batch = true;
        filter->item_start = spool_size(&filter->held);
    } else if (event == SCAN_BATCH_COMMA && filter->mode == LINE_HELD) {
        filter->has_kept_item = true;
        filter->item_start = spool_size(&filter->held) - 1;
    } else if (event == SCAN_MESSAGE && filter->is_batch) {
        judge_batch_item(filter, now);
    }
    return used;
}

size_t reply_filter_feed(ReplyFilter *filter, const char *bytes, size_t size, uint64_t now)
{
    const char *newline = memchr(bytes, '\n', size);
    size_t length = newline ? (size_t)(newline - bytes) : size;

    if (filter->mode == LINE_NOT_BEGUN)
        filter->mode = session_drops_replies(filter->session) ? LINE_HELD : LINE_PASSING;
    for (size_t done = 0; done < length && filter->mode != LINE_DISCARDED;)
        done += feed_to_event(filter, bytes + done, length - done, now);
    if (!newline)
        return size;
    judge_line(filter, now);
    emit(filter, "\n", 1);
    next_line(filter);
    return length + 1;
}

void reply_filter_end(ReplyFilter *filter, uint64_t now)
{
    judge_line(filter, now);
    next_line(filter);
}

bool reply_filter_is_releasing(const ReplyFilter *filter)
{
    return filter->is_releasing;
}

void reply_filter_release(ReplyFilter *filter)
{
    bool is_intact = spool_move_some(&filter->held, filter->out);

    filter->is_releasing = spool_size(&filter->held) > 0;
    if (is_intact)
        return;
    buffer_add(filter->out, "!\n", 2);
    filter->is_mid_line = false;
    if (filter->mode != LINE_NOT_BEGUN)
        filter->mode = LINE_DISCARDED;
}

bool reply_filter_is_mid_line(const ReplyFilter *filter)
{
    return filter->is_mid_line || filter->is_releasing;
}

void reply_filter_cut_line(ReplyFilter *filter, uint64_t now)
{
    if (!filter->is_mid_line)
        return;

    /* Our newline makes a whole message count, so the session must hear of it. */
    judge_line(filter, now);
    emit(filter, "\n", 1);
    if (filter->mode != LINE_NOT_BEGUN && scanner_may_be_json(filter->scanner) &&
        !scanner_has_lone_message(filter->scanner))
        filter->mode = LINE_DISCARDED;
    else
        next_line(filter);
}
