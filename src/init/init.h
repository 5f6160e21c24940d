/* mcpcage-init: the parent of all that runs in a sandbox. base/init_protocol.h tells its story. */
#pragma once

#include <sys/types.h>

#include "base/init_protocol.h"
#include "base/strlist.h"

typedef struct {
    InitSettings settings;
    int stdio[3];
    StrList argv, env, paths;
    InitExpected *expected; /* One for each path. */
    void *seccomp;
    size_t seccomp_size;
} Job;

int job_receive(int control, Job *job, Error *err);

/* These wait, and give false where the supervisor has gone. */
bool receive_order(int control, InitOrder *order);
bool receive_go(int control);

/* Checks that this process is confined as the supervisor meant it to be. */
int verify_process(const Job *job, Error *err);

/* Opens the job's path number `index`, once it is seen to be what the supervisor expects. */
int verify_path(const Job *job, size_t index, int *ret_fd, Error *err);

int landlock_begin(int abi, int *ret_ruleset, Error *err);
int landlock_allow(int ruleset, int abi, int fd, uint64_t path_flags, Error *err);
