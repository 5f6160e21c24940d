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

/* Runs the server as supervise does, and gives its status. Returns 1 if it has added to the record,
 * 0 if the sandbox never came up, or -1. */
int learn_observe(const Learning *learning, const Policy *policy, int *ret_status, Error *err);

/* Prints the proposal and, if it is to be saved, asks about what is in doubt and saves it. */
int learn_conclude(Learning *learning, const Policy *policy, Error *err);
