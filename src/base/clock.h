#pragma once

#include <stdint.h>
#include <sys/time.h>

/* Monotonic time. It stands still while the machine sleeps, so a closed lid times nothing out. */
uint64_t clock_now_us(void);
uint64_t clock_now_ms(void);

struct timeval timeval_from_ms(uint64_t ms);
