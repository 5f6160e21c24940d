/* Starting the server. On failure, each of these fills in a FAILED report. */
#pragma once

#include "init/mediator/mediator.h"

/* Starts it under `ruleset`, unless that is -1. */
int server_start(const Job *job, int ruleset, pid_t *ret, InitReport *failure);

/* The same, but before GO has come: the server's process confines itself while the supervisor is
 * still busy, and then reads GO from `control`. If it does not get that far, as under a policy that
 * refuses `read`, it has left no trace, and the result is SERVER_NOT_TOLD. */
int server_start_at_go(const Job *job, int ruleset, int control, pid_t *ret, InitReport *failure);
enum {
    SERVER_NOT_TOLD = 1
};

/* A mediated server starts in two steps, so that what a host may refuse comes before READY, when
 * another back end can still be tried. The first leaves a confined, traced child that waits. */
int server_prepare(const Job *job, Mediator *mediator, int *ret_leash, InitReport *failure);
int server_release(int leash, InitReport *failure);
