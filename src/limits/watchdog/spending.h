/* What a tree spent between two censuses.
 *
 * A process's counters pass to the parent that reaps it, so even a child that no census saw is
 * counted, once. But a parent that ignores SIGCHLD has the kernel throw them away. Such losses show
 * as processes that vanish while no parent's count of reaped page faults grows to match. */
#pragma once

#include "limits/watchdog/census.h"

typedef struct {
    uint64_t cpu_us, read, written;
    uint64_t user_us, io_calls, faults; /* With `arrivals`, signs that the tree ran its own code. */
    uint64_t arrivals, departures;
    /* The parts of `cpu_us` in which the tree may have used a disk unseen. */
    uint64_t hidden_read_us, hidden_write_us;
} Spending;

/* `running_us` is how long the tree was free to run. A process whose counters were lost, and that
 * was busy when last seen, is taken to stand for that much CPU time. It also serves as a sample of
 * what such processes do: only if it used a disk, or hid that, are they suspected of it. */
Spending spending_between(const Census *before, const Census *after, uint64_t running_us);
