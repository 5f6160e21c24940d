#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Bounds what a fork bomb can do between two of the watchdog's looks, by giving init an
 * RLIMIT_NPROC of twice `pids` for the server to inherit. Does nothing where that would count the
 * user's other processes. The kernel exempts a server that is the host's root. */
void backstop_pids(pid_t init_pid, uint64_t pids);
