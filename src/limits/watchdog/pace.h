/* How long the watchdog may look away. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t period_us;
    unsigned seed;
} Pace;

typedef struct {
    uint64_t longest_us; /* For an idle tree. */
    bool is_busy;
    uint64_t deadline_us; /* When something needs the next look, or UNLIMITED. */
    uint64_t cost_us;     /* Of the last look. */
} PaceNeeds;

bool pace_is_brisk(const Pace *pace);
uint64_t pace_next_us(Pace *pace, const PaceNeeds *needs);
