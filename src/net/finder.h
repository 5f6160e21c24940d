/* The process that looks names up. NSS loads modules, reads files and talks to daemons, none of
 * which the supervisor may do. It is sent nothing of the server's but a checked name. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "net/lookup.h"

enum {
    FINDER_SLOTS = 16 /* So many look-ups can be under way. */
};

typedef struct {
    pid_t pid;
    int fd; /* Readable when there is an answer. */
} Finder;

/* It forks. */
int finder_start(Finder *ret, Error *err);

/* Never blocks. `slot` must be free, and comes back with the answer. */
int finder_ask(const Finder *finder, unsigned slot, const Question *question);

/* Fails once the process has ended. */
int finder_hear(const Finder *finder, unsigned *ret_slot, Answer *ret, Error *err);

/* Does not wait for the look-ups that are under way. */
void finder_end(Finder *finder);
