/* Going through a policy's back ends until one works. Only a back end's own failure leads to the
 * next, and only before the server has been started. A fault in the policy ends the start, and so
 * does a lack of memory or descriptors. */
#pragma once

#include "base/notice.h"
#include "plan/plan.h"
#include "policy/isolation.h"

typedef struct {
    IsolationOrder order;
    size_t at;
    int retries;                    /* Of the back end at `at`. */
    Error reasons[ISOLATION_COUNT]; /* Why each of those before `at` was not used. */
} Fallback;

static inline Isolation fallback_current(const Fallback *fallback)
{
    return fallback->order.items[fallback->at];
}

/* Whether to make a new plan for the same back end, since files changed under the last one. Where
 * it is the back end's own fault that no plan holds, `err` ceases to be ESTALE. */
bool fallback_starts_over(Fallback *fallback, Error *err);

/* Notes `err` as the current back end's failure, and goes on to the next. Where there is none,
 * returns -1, and `err` gives each one's reason and the first mend. */
int fallback_next(Fallback *fallback, Error *err);

/* Says what failed and what runs in its place, if anything failed. The mend is for the first
 * choice alone. */
void fallback_report(const Fallback *fallback, const Notifier *notifier);

/* The plan that a start would end up with, found without one. Its warnings name the back ends that
 * were passed over. */
int fallback_foresee(const Policy *policy, Plan **ret, Error *err);
