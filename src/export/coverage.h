/* What becomes of each option in an export. */
#pragma once

#include "policy/options.h"

typedef enum {
    FATE_UNKNOWN,  /* Nobody has decided, so any value but the default is a gap. */
    FATE_INSIDE,   /* Restated as it is, for the mcpcage in the container. */
    FATE_PLACED,   /* A writer or a step of service_make deals with it. */
    FATE_LOCAL,    /* It is about the machine that mcpcage runs on, and confines nothing. */
    FATE_NO_MEANS, /* Any value but the default is a gap. */
} Fate;

Fate coverage_fate(const Option *option);
