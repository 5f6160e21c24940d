/* The host's numbers for a sandbox's processes, which system calls need. Finding them reads all of
 * the host's /proc, so it is put off until the first is asked for. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t init_pid; /* The caller sets these two, and zeroes the rest. */
    bool are_the_same;
    bool is_filled;
    struct {
        pid_t inside, outside;
    } * items;
    size_t count;
} HostPids;

/* 0 if the process is gone. */
pid_t host_pid_of(HostPids *pids, pid_t inside);

void host_pids_clear(HostPids *pids);
