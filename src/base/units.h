/* Sizes and durations, written as the policy reads them. */
#pragma once

#include <stdint.h>

#define UNLIMITED UINT64_MAX

/* Returned by value, so that a call can stand among the arguments of printf. */
typedef struct {
    char text[32];
} UnitText;

UnitText size_text(uint64_t bytes);  /* 512M, 1.5G, 0, unlimited */
UnitText duration_text(uint64_t ms); /* 500ms, 10s, 5m, unlimited */
