#pragma once

#include <stdint.h>

/* Gives up this thread's capabilities, but for those of the first 32 that it is permitted and that
 * the mask `kept` names. The bounding set stays. Returns 0, or -1 and errno. */
int capabilities_drop(uint32_t kept);
