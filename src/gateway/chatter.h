/* A worker's standard error on its way to ours: in whole lines, each under the worker's name, and
 * at a pace that leaves room for the others. */
#pragma once

#include "gateway/print.h"

typedef struct Chatter Chatter;

/* Takes over `fd`, which does not block. */
Chatter *chatter_new(struct event_base *loop, int fd, Console *console, const char *speaker);

/* Passes on what is left in the pipe. Takes NULL. */
void chatter_free(Chatter *chatter);
