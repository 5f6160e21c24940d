/* Starting the server. On failure, each of these fills in a FAILED report. */
#pragma once

#include "init/mediator/mediator.h"

/* Starts it under `ruleset`, unless that is -1. */
int server_start(const Job *job, int ruleset, pid_t *ret, InitReport *failure);

/* A mediated server starts in two steps, so that what a host may refuse comes before READY, when
 * another back end can still be tried. The first leaves a confined, traced child that waits. */
int server_prepare(const Job *job, Mediator *mediator, int *ret_leash, InitReport *failure);
int server_release(int leash, InitReport *failure);
