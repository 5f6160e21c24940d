/* What the tests of this layer share. */
#pragma once

#include <string.h>

#include "base/text.h"
#include "mcp/scanner.h"

enum {
    SCANNED_MAX = 8
};

typedef struct {
    Envelope messages[SCANNED_MAX];
    size_t count;
    bool may_be_json, is_lone;
} Scanned;

/* Scans one line in pieces of at most `piece` bytes. */
static inline void scan_line(const char *line, size_t size, size_t piece, Scanned *ret)
{
    Scanner *scanner = scanner_new();

    ret->count = 0;
    for (size_t used = 0; size > 0; line += used, size -= used) {
        ScanEvent event = scanner_feed(scanner, line, size < piece ? size : piece, &used);

        if (event == SCAN_MESSAGE && ret->count < SCANNED_MAX)
            ret->messages[ret->count++] = *scanner_envelope(scanner);
    }
    ret->may_be_json = scanner_may_be_json(scanner);
    ret->is_lone = scanner_has_lone_message(scanner);
    scanner_free(scanner);
}

/* JSON written with ' for ", which is easier on the eye. It lasts until the next call. */
static inline const char *quoted(const char *text)
{
    static char json[4096];

    text_copy(json, sizeof json, text);
    for (char *at = json; (at = strchr(at, '\''));)
        *at = '"';
    return json;
}

/* It lasts until the next call. */
static inline const Envelope *envelope_of(const char *text)
{
    static Scanned scanned;
    const char *json = quoted(text);

    scan_line(json, strlen(json), SIZE_MAX, &scanned);
    return scanned.is_lone ? &scanned.messages[0] : NULL;
}
