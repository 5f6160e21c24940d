#include "limits/watchdog/pace.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    BUSY_PERIOD_US = 25 * 1000,
    SHORTEST_US = 1000,
    REST_PER_COST = 8
};

bool pace_is_brisk(const Pace *pace)
{
    return pace->period_us <= BUSY_PERIOD_US + BUSY_PERIOD_US / 4;
}

uint64_t pace_next_us(Pace *pace, const PaceNeeds *needs)
{
    uint64_t slower = pace->period_us + pace->period_us / 4;

    pace->period_us = needs->is_busy ? BUSY_PERIOD_US : MAX(slower, BUSY_PERIOD_US);
    pace->period_us = MIN(pace->period_us, needs->longest_us);

    /* A tree that knew when the next look comes could do its work in between. */
    uint64_t rest = pace->period_us - (uint64_t)rand_r(&pace->seed) % (pace->period_us / 2);
    uint64_t affordable = MIN(needs->cost_us * REST_PER_COST, needs->longest_us);

    rest = MAX(rest, affordable);
    return MIN(rest, MAX(needs->deadline_us, MAX(affordable / 4, SHORTEST_US)));
}
