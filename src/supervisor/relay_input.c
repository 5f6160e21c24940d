#include "supervisor/relay_input.h"

#include <string.h>

#include "base/alloc.h"
#include "mcp/spool.h"

enum {
    QUEUED_MAX = 1 << 20,
    LAST_WORDS_MAX = 2 << 20, /* More than a pipe or a unix socket holds. */
};

void relay_input_init(RelayInput *input, Session *session, ToolGuard *guard)
{
    input->guard = guard;
    input->client = PORT_CLOSED;
    sink_init(&input->server);
    input->session = session;
    input->scanner = scanner_new();
    input->own_lines = must_have(evbuffer_new());
}

void relay_input_clear(RelayInput *input)
{
    port_close(&input->client);
    sink_clear(&input->server);
    scanner_free(input->scanner);
    evbuffer_free(input->own_lines);
}

static void send_own_lines(RelayInput *input)
{
    if ((!input->is_mid_line || input->is_shedding) &&
        evbuffer_add_buffer(input->server.queue, input->own_lines) < 0)
        out_of_memory();
}

/* A message counts from its closing brace, since some servers answer before the newline comes. */
static void scan(RelayInput *input, const char *bytes, size_t size, uint64_t now)
{
    const Envelope *message = scanner_envelope(input->scanner);

    for (size_t used = 0; size > 0; bytes += used, size -= used) {
        if (scanner_feed(input->scanner, bytes, size, &used) != SCAN_MESSAGE)
            continue;
        if (input->is_shedding)
            session_undelivered(input->session, message, input->shed_since, now);
        else
            session_from_client(input->session, message, now);
    }
}

static void pass_on(RelayInput *input, const char *bytes, size_t size, uint64_t now)
{
    for (size_t done = 0; done < size;) {
        const char *start = bytes + done;
        const char *newline = memchr(start, '\n', size - done);
        size_t length = newline ? (size_t)(newline - start) + 1 : size - done;

        if (!input->is_mid_line && input->server.stalled_since != input->shed_since)
            input->is_shedding = false;
        scan(input, start, length, now);
        if (!input->is_shedding)
            buffer_add(input->server.queue, start, length);
        input->is_mid_line = !newline;
        if (newline) {
            scanner_next_line(input->scanner);
            send_own_lines(input);
        }
        done += length;
    }
}

static void pass_through_guard(RelayInput *input, size_t size, uint64_t now)
{
    struct evbuffer *passed = must_have(evbuffer_new());
    int taken;

    tool_guard_from_client(input->guard, input->chunk, size, !port_is_open(&input->client), passed);
    while ((taken = evbuffer_remove(passed, input->chunk, sizeof input->chunk)) > 0)
        pass_on(input, input->chunk, (size_t)taken, now);
    evbuffer_free(passed);
}

static size_t read_chunk(RelayInput *input, uint64_t now)
{
    size_t size = port_read(&input->client, input->chunk, sizeof input->chunk);

    if (size == sizeof input->chunk)
        port_widen(&input->server.port);
    input->has_news = input->has_news || size > 0;
    if (input->guard)
        pass_through_guard(input, size, now);
    else
        pass_on(input, input->chunk, size, now);
    return size;
}

static bool wants_more(const RelayInput *input)
{
    if (session_is_overfull(input->session) ||
        (input->guard && tool_guard_answers_size(input->guard) > QUEUED_MAX))
        return false;
    /* Where the server has closed its input, requests are still read, so that they time out. */
    if (!port_is_open(&input->server.port))
        return session_is_mcp(input->session);
    return input->is_shedding || !sink_is_full(&input->server);
}

/* Whether requests wait is known only once the rest is read, so back-pressure gives way to that. */
static void read_last_words(RelayInput *input, uint64_t now)
{
    size_t total = 0;
    size_t size;

    while (total < LAST_WORDS_MAX && (size = read_chunk(input, now)) > 0)
        total += size;
}

void relay_input_pump(RelayInput *input, uint64_t now)
{
    bool has_hung_up = input->client.has_hung_up;

    if (sink_queued(&input->server) > 0)
        sink_flush(&input->server, now);
    if (has_hung_up && !input->has_ended)
        read_last_words(input, now);
    else if (input->client.is_ready && wants_more(input))
        read_chunk(input, now);
    if (!input->has_ended && (has_hung_up || !port_is_open(&input->client))) {
        input->has_ended = true;
        session_client_ended(input->session, now);
    }
    sink_flush(&input->server, now);
    if (!port_is_open(&input->client) && sink_queued(&input->server) == 0)
        port_close(&input->server.port);
    port_watch(&input->client, wants_more(input));
}

void relay_input_insert(RelayInput *input, const char *line)
{
    if (sink_queued(&input->server) + evbuffer_get_length(input->own_lines) > QUEUED_MAX)
        return;
    buffer_add(input->own_lines, line, strlen(line));
    send_own_lines(input);
}

bool relay_input_is_blocked(const RelayInput *input)
{
    return port_is_open(&input->client) && !input->is_shedding && sink_is_full(&input->server);
}

void relay_input_shed(RelayInput *input)
{
    if (input->is_mid_line)
        buffer_add(input->server.queue, "\n", 1);
    input->is_shedding = true;
    input->shed_since = input->server.stalled_since;
    send_own_lines(input);
}

void relay_input_stop(RelayInput *input)
{
    port_watch(&input->client, false);
    port_close(&input->server.port);
}

size_t relay_input_read_leftovers(RelayInput *input, uint64_t now)
{
    size_t size = input->client.is_terminal ? 0 : read_chunk(input, now);

    sink_flush(&input->server, now);
    return size;
}
