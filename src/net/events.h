/* Small steps with libevent and sockets that the whole layer repeats. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

/* Arming fails only for want of memory, in the kernel or here, so these two exit on failure. */
void event_arm(struct event *event);
void event_arm_for(struct event *event, uint64_t ms);

void event_set_armed(struct event *event, bool armed);

/* Frees *event unless it is NULL, and sets it to NULL. */
void event_drop(struct event **event);

/* Whether errno only says to try again later. */
bool would_block(void);

/* Closes a TCP socket so that its peer sees a reset, not an orderly end. */
void socket_reset(int *fd);
