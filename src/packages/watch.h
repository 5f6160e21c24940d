/* Waiting during an install, which a signal, the client's leaving or a deadline cuts short. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    int signal_fd, client_fd;
    bool has_client; /* Standard output leads to one. */
    sigset_t mask;   /* As it was before. */
    uint64_t timeout_ms, deadline_ms;
    int status; /* What `run` exits with once a wait has been cut short; else 0. */
} Watch;

int watch_begin(Watch *watch, uint64_t timeout_ms, bool has_client, Error *err);
void watch_restart_clock(Watch *watch);

/* Returns 1 once `fd`, which may be -1, is readable; 0 after `ms`; or -1 with ECANCELED or
 * ETIMEDOUT, as does every later call. */
int watch_wait(Watch *watch, int fd, int ms, Error *err);

/* Lets signals through again. A forked child calls it too. */
void watch_end(Watch *watch);
