#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Executes this very program, even if its file has been replaced since, as a child of our own
 * parent, in a session of its own and with every signal as usual. It gets fds[N] as its descriptor
 * N; -1 stands for /dev/null. For a process with one thread. */
int spawn_sibling(char **argv, char **environment, const int *fds, size_t fd_count, pid_t *ret_pid,
                  int *ret_pidfd, Error *err);

/* A pipe whose end ends[ours] does not block. Both close on exec. */
int spawn_pipe(int ours, int *ret_ours, int *ret_theirs, Error *err);
