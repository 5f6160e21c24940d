/* Reads the system calls that init holds for `learn`. */
#pragma once

#include "learn/sighting.h"

typedef struct {
    Viewpoint view;
    int listener, proc_fd;
    unsigned unread; /* Counts up from 0 until init has become the server. */
    json_t *seen;    /* What was tried lately, which need not be looked at again. */
} CallReader;

int call_reader_open(CallReader *reader, const Plan *plan, Record *record, int listener,
                     Error *err);

/* Notes one call, and lets it go on. Returns whether the record has changed. */
bool call_reader_take(CallReader *reader);
