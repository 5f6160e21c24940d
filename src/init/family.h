/* The server's processes, as init waits for them, signals them and ends them.
 *
 * As PID 1, init has the kernel's help. Elsewhere it is their subreaper, so that none can leave its
 * tree. Where it mediates it is also their tracer, since the kernel kills a dead tracer's tracees
 * if asked to. That is the one way to end them after a SIGKILL without a namespace or a cgroup. */
#pragma once

#include "base/process_tree.h"
#include "init/init.h"

typedef struct {
    int proc_fd; /* -1 for PID 1, which needs no list. */
    ProcessTree tree;
    pid_t server;
    uint64_t most_tasks;
    uint64_t tasks; /* At the last count, and all that were born since. */
} Family;

int family_begin(Family *family, const InitSettings *settings, Error *err);

/* Traces a child and all that it will start. */
int family_trace(pid_t child, Error *err);

typedef enum {
    TENDED_ALL,
    TENDED_SOME, /* Others may be waiting. */
    TENDED_SERVER_ENDED,
} Tended;

/* Reaps the dead, and lets tracees go on from their stops. */
Tended family_tend(Family *family, int *ret_status);

/* Signals those in the process group `group`, or all if that is 0, but not `spared`. Returns
 * whether there were any. */
bool family_signal(Family *family, pid_t group, pid_t spared, int signal);

/* Kills them all, and waits until they are gone. */
void family_end(Family *family);
