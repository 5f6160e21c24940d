/* Live figures and their peaks, for `ps` and the log. */
#pragma once

#include "limits/survey.h"
#include "limits/watchdog/spending.h"

/* In the policy's units. */
typedef struct {
    struct {
        bool is_known;
        uint64_t current, peak;
    } figures[LIMIT_COUNT];
    Spending window; /* Rates are averages over a second or more. */
    uint64_t window_us;
    bool has_full_window;
} Usage;

void usage_set(Usage *usage, Limit limit, uint64_t current);
void usage_add_spending(Usage *usage, const Spending *spent, uint64_t elapsed_us);

/* As limiter_usage describes it. */
json_t *usage_json(const Usage *usage, const LimitsPolicy *policy, const Survey *survey);
