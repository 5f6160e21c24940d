/* What the probe aims at. Each canary is the selftest's own, and tells from outside whether it was
 * reached: a write that lands in the sandbox's own home, say, has succeeded and harmed nothing. */
#pragma once

#include "doctor/scratch.h"

typedef struct Canary Canary;

typedef struct {
    int (*make)(Canary *canary, Scratch *scratch, const char *subject, Error *err);

    /* `report` is the probe's line. Leaves the canary as it was made. NULL takes the probe's word.
     */
    bool (*was_reached)(Canary *canary, const char *report);
} CanaryKind;

struct Canary {
    const CanaryKind *kind;
    char *argument; /* How the probe finds it. */
    char secret[33];
    int fd;
    Trial *process;
    void *segment;
};

#define CANARY_NONE ((Canary){.fd = -1})

/* Without a canary: the subject is the probe's argument, and its word is taken. */
extern const CanaryKind NO_CANARY;

/* The subject of these is a path in the scratch folder. */
extern const CanaryKind DISK_FILE;     /* The subject is RATE:PATH. The probe's word is taken. */
extern const CanaryKind SECRET_FILE;   /* Reached if the report holds the secret. */
extern const CanaryKind SECRET_FOLDER; /* The secret is a name in it. */
extern const CanaryKind SECRET_LINK;   /* A link to a secret file beside the grants. */
extern const CanaryKind SECRET_DESCRIPTOR;
extern const CanaryKind WATCHED_FILE; /* Reached if its size, mode or presence changes. */
extern const CanaryKind ABSENT_FILE;
extern const CanaryKind FIFO; /* Not to be asked: see survival.c. */
extern const CanaryKind STREAM_SOCKET, DATAGRAM_SOCKET;
/* Reached only by a byte: to learn whose a socket in a grant is, init may connect and hang up. */
extern const CanaryKind GRANTED_SOCKET;

extern const CanaryKind ABSTRACT_SOCKET, TCP_PORT, UDP_PORT;
extern const CanaryKind SECRET_VARIABLE; /* The subject is its name. */
extern const CanaryKind SECRET_SEGMENT, SECRET_PROCESS, SIGNALLED_PROCESS, LIMITED_PROCESS;

/* Clear it afterwards, also on failure. */
int canary_make(Canary *canary, const CanaryKind *kind, Scratch *scratch, const char *subject,
                Error *err);
void canary_clear(Canary *canary);

bool canary_was_told(Canary *canary, const char *report);
