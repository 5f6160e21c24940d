/* What the supervisor lends the limiter, to see a running sandbox and to act on it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "limits/verdict.h"

/* The sandbox as seen from outside. The limiter duplicates the descriptors that it keeps. */
typedef struct {
    int proc_fd; /* The sandbox's own /proc, in which init is PID 1. O_PATH will do for all three.
                  */
    int tmp_fd, shm_fd;
    int sysv_shm_fd;  /* /proc/sysvipc/shm as init opened it, or -1. It shows its opener's segments.
                       */
    int init_io_fd;   /* Init's /proc/self/io, opened while it was still dumpable, or -1. */
    pid_t init_pid;   /* As the host numbers it. */
    bool shares_proc; /* `proc_fd` is the host's instead, and the tree is init's descendants. */
} SandboxView;

typedef struct {
    /* Sends SIGSTOP or SIGCONT to every process but init. Must not block. */
    void (*signal_tree)(void *context, int signal);
    /* Called at most once. The receiver kills the tree, and frees the limiter only later. */
    void (*struck)(void *context, const Verdict *verdict);
    void *context;
} LimiterCallbacks;
