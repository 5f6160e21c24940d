/* The process that makes the proposal when a run under `learn` is over. By then the supervisor can
 * open no file, so this one is forked before the server starts, and waits. */
#pragma once

#include <signal.h>

#include "learn/learn.h"

typedef struct {
    pid_t pid; /* 0 until the sandbox is up. */
    int channel;
} Scribe;

#define SCRIBE_NONE ((Scribe){.channel = -1})

/* Ends an earlier one. `signals` is the mask under which it concludes. */
int scribe_start(Scribe *scribe, Learning *learning, const Policy *policy, const sigset_t *signals,
                 Error *err);

/* Has it call learn_conclude, and gives the result. That may take a person's answer. */
int scribe_conclude(Scribe *scribe, Error *err);

/* In place of that: has it log why there is nothing to conclude. */
void scribe_log_failure(const Scribe *scribe, const Error *failure);

void scribe_end(Scribe *scribe);
