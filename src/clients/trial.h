/* What `mcpcage run` would make of an entry, if its client started it now. Starts no server. */
#pragma once

#include "clients/site.h"
#include "plan/plan.h"

typedef struct {
    Policy *policy; /* NULL where the arguments are refused. */
    Plan *plan;     /* NULL where the start would fail. */
    Error failure;  /* Why either is NULL. */
    /* The failure may be ours alone: the client has another PATH, or knows a placeholder. */
    bool failure_is_uncertain;
    StrList deferred; /* In turn, each flag and path that only the client can resolve. */
} Trial;

/* `words` are the arguments of `run`, with the client's placeholders. Leaves this process in the
 * folder where the client would start it. */
void trial_make(const Site *site, char *const *words, Trial *trial);
void trial_clear(Trial *trial);

static inline bool trial_is_unconfined(const Trial *trial)
{
    return trial->policy && trial->policy->isolation.type == ISOLATION_NONE;
}

/* Adds the plan's warnings, or why there is none if that is uncertain. */
void trial_add_warnings(const Trial *trial, StrList *warnings);

/* The failure with its mend, on one line. The caller frees it. */
char *trial_failure(const Trial *trial);

#define AUTO_TRIAL __attribute__((cleanup(trial_clear)))

/* For a project's file: adds each way in which the policy reaches beyond the project, but for the
 * real paths in `approved`. */
void trial_find_reach(const Site *site, const Trial *trial, const StrList *approved,
                      StrList *reach);

/* For a project's file: why its container engine may be any program, or NULL. Needs trial->policy.
 * The caller frees it. */
char *trial_doubt_engine(const Trial *trial);

/* Whether a project's variables would reach the program that opens a login's link. */
bool trial_steers_browser(const Site *site, const Trial *trial);

/* The policy in brief, as docs/clients.md gives it for `status --json`. Needs trial->policy. */
json_t *trial_describe(const Site *site, const Trial *trial);
