/* Running a server under observation, and proposing the policy that it needs. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "policy/policy.h"

typedef struct {
    bool shows;          /* No server runs: the record is taken as it is. */
    bool forgets;        /* The record starts afresh. */
    const char *save_to; /* The config file, or NULL. */

    json_t *changes; /* See learn/changes.h. */
    StrList unsaved;
} Learning;

/* Refuses a policy that cannot be observed, and fills in the second part of `learning`. */
int learn_prepare(Learning *learning, const Policy *policy, Error *err);
void learn_clear(Learning *learning);

/* Runs the server as supervise does, and gives its status. If the sandbox came up, it goes on to
 * learn_conclude, in another process: this one is left confined. */
int learn_observe(Learning *learning, const Policy *policy, int *ret_status, Error *err);

/* Prints the proposal and, if it is to be saved, asks about what is in doubt and saves it. */
int learn_conclude(Learning *learning, const Policy *policy, Error *err);
