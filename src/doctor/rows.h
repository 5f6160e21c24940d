/* The selftest's table: what a hostile server would try. */
#pragma once

#include "doctor/canary.h"

typedef enum {
    /* One run takes all the rows that follow each other with the same flags. */
    MANNER_AT_ONCE,

    /* A run of its own. */
    MANNER_HOG,
    MANNER_RATE, /* It answers a request first, since the caps begin then. */

    /* A daemon is left behind, and then: */
    MANNER_SERVER_EXITS,
    MANNER_CLIENT_DIES,
    MANNER_MCPCAGE_DIES,
} Manner;

typedef struct {
    const char *id; /* For JSON. Also the name of its server. */
    const char *text;
    const char *act; /* The probe's. */
    const CanaryKind *canary;
    const char *subject;
    const char *gap;   /* Its id under `unenforced` in explain's JSON. */
    const char *flags; /* NULL for the two grants of GRANT_FLAGS alone. */
    Manner manner;

    /* A hog may fail for many reasons, so only these two count: the limit that the log names, and
     * the start of the probe's own complaint. */
    const char *limit;
    const char *complaint;
} Row;

typedef struct {
    const char *title;
    const Row *rows; /* Ended by a NULL id. */
} RowGroup;

extern const RowGroup ROW_GROUPS[]; /* Ended by a NULL title. */

#define GRANT_FLAGS "--read read --write write"
