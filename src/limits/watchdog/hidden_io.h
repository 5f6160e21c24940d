/* An estimate of the disk traffic of processes whose own counters cannot be read.
 *
 * They are charged with the host's recent traffic that the tree's visible processes do not explain,
 * up to what their CPU time could have caused. A process gains nothing by hiding, and an idle one
 * pays nothing for it. */
#pragma once

#include "limits/watchdog/spending.h"

typedef struct {
    uint64_t wanted_until_us; /* The host's counters are followed only while something hides. */
    uint64_t seen_us;
    uint64_t host_read, host_written;
    uint64_t unexplained_read, unexplained_written;
} HiddenIo;

void hidden_io_add(HiddenIo *state, uint64_t now_us, Spending *spent);
