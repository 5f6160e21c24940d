#include "supervisor/relay_errors.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "mcp/spool.h"

enum {
    PATIENCE_MS = 1000,
    QUEUED_MAX = 4 * PORT_CHUNK, /* The server fills half at most; the rest is for our lines. */
};

void relay_errors_init(RelayErrors *errors)
{
    errors->server = PORT_CLOSED;
    sink_init(&errors->client);
}

void relay_errors_clear(RelayErrors *errors)
{
    port_close(&errors->server);
    sink_clear(&errors->client);
}

static void add_bytes(RelayErrors *errors, const char *bytes, size_t size)
{
    buffer_add(errors->client.queue, bytes, size);
    if (size > 0)
        errors->is_mid_line = bytes[size - 1] != '\n';
}

static void add_lines(RelayErrors *errors, const char *text)
{
    if (errors->is_mid_line)
        add_bytes(errors, "\n", 1);
    add_bytes(errors, text, strlen(text));
    if (errors->is_mid_line)
        add_bytes(errors, "\n", 1);
}

static void flush(RelayErrors *errors, uint64_t now)
{
    sink_flush(&errors->client, now);
    if (errors->lost_bytes > 0 && !sink_is_full(&errors->client)) {
        char line[128];

        text_format(line, sizeof line,
                    "mcpcage: dropped %" PRIu64
                    " bytes of standard error, which was not being read",
                    errors->lost_bytes);
        errors->lost_bytes = 0;
        add_lines(errors, line);
        sink_flush(&errors->client, now);
    }
    /* The server learns of a closed reader as it would unconfined. A full disk is not its fault. */
    if (errors->client.error == EPIPE)
        port_close(&errors->server);
}

static size_t read_chunk(RelayErrors *errors)
{
    size_t size = port_read(&errors->server, errors->chunk, sizeof errors->chunk);

    if (sink_is_full(&errors->client))
        errors->lost_bytes += size;
    else
        add_bytes(errors, errors->chunk, size);
    return size;
}

uint64_t relay_errors_patience_end(const RelayErrors *errors)
{
    return errors->client.is_stalled ? errors->client.stalled_since + PATIENCE_MS : UNLIMITED;
}

static bool wants_more(const RelayErrors *errors, bool may_drop, uint64_t now)
{
    return !sink_is_full(&errors->client) || (may_drop && now >= relay_errors_patience_end(errors));
}

void relay_errors_pump(RelayErrors *errors, bool may_drop, bool is_last, uint64_t now)
{
    flush(errors, now);
    while (port_is_open(&errors->server) && (errors->server.is_ready || is_last) &&
           wants_more(errors, may_drop, now)) {
        if (read_chunk(errors) == 0 && is_last)
            port_close(&errors->server);
        flush(errors, now);
    }
    port_watch(&errors->server, wants_more(errors, may_drop, now));
}

void relay_errors_say(RelayErrors *errors, const char *text, uint64_t now)
{
    /* What the server wrote before this happened comes first. */
    if (!sink_is_full(&errors->client))
        read_chunk(errors);
    if (sink_queued(&errors->client) + strlen(text) > QUEUED_MAX)
        errors->lost_bytes += strlen(text);
    else
        add_lines(errors, text);
    flush(errors, now);
}
