/* The relay's stream from the client to the server. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "mcp/scanner.h"
#include "mcp/session.h"
#include "mcp/tool_guard.h"
#include "supervisor/relay_port.h"

typedef struct {
    Port client;
    Sink server;
    Session *session;
    ToolGuard *guard; /* NULL without one. */
    Scanner *scanner;
    struct evbuffer *own_lines; /* Waiting for the client's line to end. */
    bool is_mid_line;
    bool is_shedding;
    uint64_t shed_since;
    bool has_news;  /* Bytes have been read since this was last cleared. */
    bool has_ended; /* The client will write no more. */
    char chunk[PORT_CHUNK];
} RelayInput;

void relay_input_init(RelayInput *input, Session *session, ToolGuard *guard);
void relay_input_clear(RelayInput *input);

/* Reads and writes what it can. */
void relay_input_pump(RelayInput *input, uint64_t now);

/* Sends a line of ours between two of the client's. Dropped if the server has long stopped reading.
 */
void relay_input_insert(RelayInput *input, const char *line);

/* Whether the client is held up by a server that does not read. */
bool relay_input_is_blocked(const RelayInput *input);

/* Requests that we have not read cannot time out. So, until the server reads again, the client's
 * lines are read and discarded, and their requests are due at once. */
void relay_input_shed(RelayInput *input);

/* Passes on nothing more. */
void relay_input_stop(RelayInput *input);

/* After that, shows the session more of what the client has written. Returns how many bytes. */
size_t relay_input_read_leftovers(RelayInput *input, uint64_t now);
