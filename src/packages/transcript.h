/* What a package manager or a script prints: shown as progress, and kept as the reason for a
 * failure. It is hostile text, and may quote credentials. */
#pragma once

#include "base/strlist.h"

typedef struct {
    const char *name; /* The server's, for the lines shown; NULL shows none. */
    const StrList *secrets;
    StrList lines; /* The first and the last ones, safe to show. */
    char *partial;
    size_t shown;
} Transcript;

void transcript_add(Transcript *transcript, const char *bytes, size_t size);

/* Takes a last line that has no end. */
void transcript_finish(Transcript *transcript);
bool transcript_has(const Transcript *transcript, const char *part);

/* One line, short enough for an Error. The caller frees it. */
char *transcript_reason(const Transcript *transcript);
void transcript_clear(Transcript *transcript);

/* Writes to standard error, unless that would block: a client need not read it. */
void progress_write(void *unused, const char *text, size_t length);
void progress_say(const char *name, const char *format, ...) __attribute__((format(printf, 2, 3)));
