/* When to pause a tree so that it keeps to its rates. Arithmetic only: it has no clock.
 *
 * Each rate is a bucket that holds one second's allowance, and spending beyond it is debt. Debt
 * alone pauses nothing, so a server that wrote a large file and is done goes on answering. But what
 * it spends while in debt costs four times its time in pauses, until the debt is paid.
 *
 * A pause has a ceiling, which starts at 2 s and rises only while the tree keeps reaching it. */
#pragma once

#include "limits/limit.h"
#include "limits/watchdog/spending.h"

enum {
    RATE_COUNT = 3
};

typedef struct {
    Limit limit;
    double allowance;  /* In the units of Spending, a second. 0 for a rate that is not held. */
    double debt, owed; /* Seconds. A negative debt is credit; `owed` is the pause that is due. */
    double appetite;   /* How many times its allowance the tree last spent while it ran. */
} Bucket;

typedef struct {
    Bucket buckets[RATE_COUNT];
    bool is_paused;
    Limit cause; /* Of the latest pause. */
    double paused_for, ceiling;
    Spending defiance; /* Spent in this pause, after the signal had ample time to arrive. */
} Throttle;

typedef enum {
    THROTTLE_CARRY_ON,
    THROTTLE_PAUSE, /* Also to a paused tree in which something has stirred. */
    THROTTLE_RESUME,
    THROTTLE_DEFIED /* The tree wakes itself, so pauses cannot hold `cause`. */
} ThrottleOrder;

/* Starts to hold a rate, given in the policy's units. */
void throttle_hold(Throttle *throttle, Limit limit, uint64_t value);

ThrottleOrder throttle_account(Throttle *throttle, const Spending *spent, uint64_t elapsed_us,
                               uint64_t threads);

/* How soon the throttle needs the next census, or UNLIMITED. */
uint64_t throttle_patience_us(const Throttle *throttle);
