#pragma once

#include <sys/types.h>

/* A descriptor that becomes readable when `pid` ends. Returns -1 and errno on failure. */
int process_open(pid_t pid);

/* Before an exec: unblocks and stops ignoring every signal. Returns 0, or -1 and errno. */
int process_reset_signals(void);

/* Waits for a child of ours to end, and reaps it. After `timeout_ms` it is killed, along with the
 * process group that it leads, if any. One that even then stays, stuck in the kernel, is left. */
void process_reap(pid_t child, int timeout_ms);

/* Unmaps the pages of this program's code, most of which only the start has needed. Those that are
 * needed again come back from the page cache. */
void process_release_code(void);
