/* Reads the envelopes in a line of JSON, from pieces of any size, in constant memory.
 *
 * The caller splits the stream at line ends. JSON's grammar is checked, except within strings that
 * are no part of an envelope and below SCANNER_CHECKED_DEPTH, where brackets are only counted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "mcp/envelope.h"

enum {
    SCANNER_CHECKED_DEPTH = 1024
};

typedef enum {
    SCAN_MORE,        /* Every byte was used. */
    SCAN_MESSAGE,     /* The last byte used closed a message, alone or in a batch. */
    SCAN_BATCH_OPEN,  /* It was a batch's opening bracket. */
    SCAN_BATCH_COMMA, /* It was the comma between two of a batch's items. */
} ScanEvent;

typedef struct Scanner Scanner;

Scanner *scanner_new(void);
void scanner_free(Scanner *scanner);

/* Reads up to the next event, and says how many bytes that took. */
ScanEvent scanner_feed(Scanner *scanner, const char *bytes, size_t size, size_t *ret_used);

/* The message of the last SCAN_MESSAGE. It lasts until another message begins. */
const Envelope *scanner_envelope(const Scanner *scanner);

/* Whether the line so far is white space, or an object or an array, or the start of one. */
bool scanner_may_be_json(const Scanner *scanner);

/* Whether the line so far is one whole message, outside a batch. */
bool scanner_has_lone_message(const Scanner *scanner);

void scanner_next_line(Scanner *scanner);
