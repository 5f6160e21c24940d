/* The part of the watchdog that reads /proc. It runs in the steward, since a process under Landlock
 * is refused the disk counters, the page tables and the descriptors of every other. */
#pragma once

#include "base/steward.h"
#include "limits/watchdog/memory_gauge.h"

typedef struct Lookout Lookout;

typedef struct {
    bool was_paused;
    bool gauges_memory;    /* If not, only what is swapped is counted. */
    uint64_t memory_limit; /* See memory_gauge_update. */
} LookOrder;

/* What a look found, and what was spent since the last one that found the sandbox. */
typedef struct {
    bool has_ended; /* Nothing else is set then. */
    uint64_t at_us, cost_us;
    uint64_t threads;
    Spending spent;
    bool is_busy;
    MemoryUse memory;
} Findings;

/* Duplicates the view's descriptors. */
int lookout_new(const SandboxView *view, Lookout **ret, Error *err);
void lookout_enlist(Lookout *lookout, Steward *steward);

/* Whether no process of the sandbox has run since the last look. It does not wake the steward. */
bool lookout_finds_still(const Lookout *lookout);

/* Returns 0, or why the sandbox cannot be seen, as an errno value. */
int lookout_look(Lookout *lookout, const LookOrder *order, Findings *ret);

/* Takes NULL. */
void lookout_free(Lookout *lookout);
