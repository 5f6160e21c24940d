/* The relay's standard error: the server's bytes, with our own lines between them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "supervisor/relay_port.h"

typedef struct {
    Port server;
    Sink client;
    bool is_mid_line;
    uint64_t lost_bytes;
    char chunk[PORT_CHUNK];
} RelayErrors;

void relay_errors_init(RelayErrors *errors);
void relay_errors_clear(RelayErrors *errors);

/* From when the client counts as not reading at all, or UNLIMITED while it keeps up. */
uint64_t relay_errors_patience_end(const RelayErrors *errors);

/* Reads and writes what it can. Where the client does not read, the server is held up, as it would
 * be unconfined; with `may_drop`, its bytes are counted and dropped instead. With `is_last`, an
 * empty pipe is at its end. */
void relay_errors_pump(RelayErrors *errors, bool may_drop, bool is_last, uint64_t now);

void relay_errors_say(RelayErrors *errors, const char *text, uint64_t now);
