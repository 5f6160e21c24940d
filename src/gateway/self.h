#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Executes this very program, even if its file has been replaced since, in a session of its own and
 * with every signal as usual. The child gets fds[N] as its descriptor N; -1 stands for /dev/null.
 */
int spawn_self(char **argv, char **environment, const int *fds, size_t fd_count, pid_t *ret,
               Error *err);

/* A pipe whose end ends[ours] does not block. Both close on exec. */
int spawn_pipe(int ours, int *ret_ours, int *ret_theirs, Error *err);
