/* Telling the user, once for each limit, that a cap on a rate is slowing the server. */
#pragma once

#include "base/notice.h"
#include "limits/limit.h"

typedef struct {
    uint64_t slowed_us[LIMIT_COUNT];
} Slowdown;

/* Adds time that the server spent paused by the watchdog, or at a cap of the kernel's. */
void slowdown_add(Slowdown *slowdown, const Notifier *notifier, Limit limit, uint64_t value,
                  Means means, uint64_t elapsed_us);
