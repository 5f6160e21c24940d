/* The memory that a tree holds and the kernel cannot take back: anonymous pages, page tables and
 * shared memory. Cached files are left out, as a cgroup would drop them rather than kill.
 *
 * Summing the processes' own figures is cheap, and right unless they share pages. Where they may,
 * the sum is only an upper bound, and their page tables are walked: at most once a second, unless
 * the limit could have been passed. */
#pragma once

#include "limits/watchdog/shared_memory.h"
#include "limits/watchdog/spending.h"

typedef struct {
    uint64_t resident, swapped;
} MemoryUse;

typedef struct {
    MemoryUse use;
    SharedMemory shared;
    uint64_t shared_seen_us,
        host_shared; /* When `shared` was counted, and the host's total then. */
    uint64_t walked_us, sum_at_walk, faults_since_walk;
    bool walk_is_void; /* Processes have come or gone since. */
} MemoryGauge;

/* Brings `gauge->use` up to date. A total above `limit` has been confirmed by a second look. */
void memory_gauge_update(MemoryGauge *gauge, const SandboxView *view, const Census *census,
                         const Spending *spent, uint64_t limit, uint64_t now_us);

/* When it would next look for shared memory, even if nothing had changed. */
uint64_t memory_gauge_due_us(const MemoryGauge *gauge);

void memory_gauge_clear(MemoryGauge *gauge);
