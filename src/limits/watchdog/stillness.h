/* Tells, far more cheaply than a census, that a tree has not run since its last one.
 *
 * A tree that does not run cannot fork, allocate, spin or write. The kernel counts each process's
 * running time in nanoseconds, over all its threads, and any process may read that clock. */
#pragma once

#include <time.h>

#include "limits/watchdog/census.h"

enum {
    STILL_PROCESSES_MAX = 16
};

/* Plain data, so that one process can make it and another check it. */
typedef struct {
    clockid_t ids[STILL_PROCESSES_MAX]; /* Of the processes' clocks, up to the first 0. */
    uint64_t ran_ns;                    /* By all of them. 0 is unknown. */
    uint64_t until_us;                  /* When a census is due regardless. */
} Stillness;

/* Zeroed at first. */
typedef struct {
    Stillness clocks;
    bool has_stirred;
    unsigned steady_looks; /* In a row that found the same processes. */
} StillnessWatch;

/* These two enclose each census. The clocks are read first, so that what the census misses shows in
 * them. The result can hold only if the tree has not run since before the previous census either.
 * The caller sets its `until_us`. */
void stillness_before_census(StillnessWatch *watch);
Stillness stillness_after_census(StillnessWatch *watch, const SandboxView *view,
                                 const Census *before, const Census *after);

/* Whether a census now would find what the last one did. It opens no file. */
bool stillness_holds(const Stillness *stillness, uint64_t now_us);

/* A running process's clock moves at each tick, and on a core without ticks only once a second. On
 * such a host, no tree is taken for still. */
bool has_tickless_cores(void);
