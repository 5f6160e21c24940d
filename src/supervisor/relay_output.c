#include "supervisor/relay_output.h"

#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "mcp/spool.h"

/* An answer has to wait for the server's line to end, and that line may be the very reply. But a
 * line that never ends must not put off every timeout, so it gets only so much more. */
enum {
    GRACE_MIN_MS = 2000,
    GRACE_MAX_MS = 30000,
    GRACE_BYTES = 128 << 20,
};

void relay_output_init(RelayOutput *output, Session *session, ToolGuard *guard, uint64_t request_ms,
                       AnswerSource answers)
{
    output->server = PORT_CLOSED;
    sink_init(&output->client);
    output->filter = reply_filter_new(session, output->client.queue);
    output->guard = guard;
    output->passed = must_have(evbuffer_new());
    output->answers = answers;
    output->grace_ms =
        request_ms < GRACE_MIN_MS ? GRACE_MIN_MS : deadline_earlier(request_ms, GRACE_MAX_MS);
}

void relay_output_clear(RelayOutput *output)
{
    port_close(&output->server);
    reply_filter_free(output->filter);
    sink_clear(&output->client);
    evbuffer_free(output->passed);
}

static bool has_unfiltered_bytes(const RelayOutput *output)
{
    return output->start < output->end || evbuffer_get_length(output->passed) > 0;
}

static uint64_t answer_deadline(const RelayOutput *output)
{
    return output->answers.deadline(output->answers.context);
}

static uint64_t grace_end(const RelayOutput *output)
{
    if (!port_is_open(&output->server) || output->bytes_since_overdue > GRACE_BYTES)
        return 0;
    if (output->held_up_at > output->overdue_since)
        return output->held_up_at + output->grace_ms;
    return output->overdue_since + output->grace_ms;
}

/* Returns whether it changed anything. */
static bool add_answer(RelayOutput *output, uint64_t now)
{
    if (answer_deadline(output) > now) {
        output->is_overdue = false;
        return false;
    }
    if (reply_filter_is_mid_line(output->filter)) {
        if (has_unfiltered_bytes(output) || now < grace_end(output))
            return false;
        reply_filter_cut_line(output->filter, now);
        return true;
    }

    AUTO_FREE char *line = output->answers.take(output->answers.context, now);

    output->overdue_since = now;
    output->bytes_since_overdue = 0;
    if (line)
        buffer_add(output->client.queue, line, strlen(line));
    return line != NULL;
}

static void read_chunk(RelayOutput *output, bool is_last, uint64_t now)
{
    bool was_open = port_is_open(&output->server);

    output->start = 0;
    output->end = port_read(&output->server, output->chunk, sizeof output->chunk);
    output->bytes_since_overdue += output->end;
    if (output->end == sizeof output->chunk)
        port_widen(&output->server);
    if (output->end == 0 && is_last)
        port_close(&output->server);

    bool has_ended = was_open && !port_is_open(&output->server);

    if (output->guard) {
        /* It passes only whole lines, so the filter has no last one to end. */
        tool_guard_from_server(output->guard, output->chunk, output->end, has_ended,
                               output->passed);
        output->end = 0;
    } else if (has_ended) {
        reply_filter_end(output->filter, now);
    }
}

static void refill_from_guard(RelayOutput *output)
{
    int taken = evbuffer_remove(output->passed, output->chunk, sizeof output->chunk);

    output->start = 0;
    output->end = taken > 0 ? (size_t)taken : 0;
}

/* Does one bounded piece of work, if there is any. */
static bool advance(RelayOutput *output, bool is_last, uint64_t now)
{
    if (reply_filter_is_releasing(output->filter)) {
        reply_filter_release(output->filter);
        return true;
    }
    if (output->is_overdue && add_answer(output, now))
        return true;
    if (has_unfiltered_bytes(output)) {
        if (output->start == output->end)
            refill_from_guard(output);
        output->start += reply_filter_feed(output->filter, output->chunk + output->start,
                                           output->end - output->start, now);
        return true;
    }
    if (output->has_looked) {
        output->has_looked = false;
        output->is_overdue = true;
        output->overdue_since = now;
        output->bytes_since_overdue = 0;
        return true;
    }
    output->has_looked = !output->is_overdue && answer_deadline(output) <= now;
    if (!output->has_looked && !output->server.is_ready &&
        !(is_last && port_is_open(&output->server)))
        return false;
    read_chunk(output, is_last, now);
    return true;
}

static bool has_room(RelayOutput *output, uint64_t now)
{
    if (sink_is_full(&output->client))
        sink_flush(&output->client, now);
    return !sink_is_full(&output->client);
}

void relay_output_pump(RelayOutput *output, bool is_last, uint64_t now)
{
    bool has_work = true;

    if (sink_is_full(&output->client))
        output->held_up_at = now;
    while (has_work && has_room(output, now))
        has_work = advance(output, is_last, now);
    /* Where work is left, the queue stays full, and it is the client's port that wakes us. */
    if (!has_work)
        sink_flush(&output->client, now);
    if (!port_is_open(&output->client.port))
        port_close(&output->server);
    port_watch(&output->server, !has_work);
}

uint64_t relay_output_deadline(const RelayOutput *output)
{
    if (sink_is_full(&output->client))
        return UNLIMITED;
    return output->is_overdue ? grace_end(output) : answer_deadline(output);
}

bool relay_output_is_drained(const RelayOutput *output)
{
    return !port_is_open(&output->server) && !has_unfiltered_bytes(output) &&
           !reply_filter_is_releasing(output->filter);
}
