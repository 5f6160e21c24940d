/* What this host supports, and how to mend each gap. Leaves nothing behind. */
#pragma once

#include "base/json.h"
#include "doctor/wishes.h"

/* Gives the document of `doctor --json`. Whatever goes wrong is one of its checks. */
json_t *doctor_run(const Wishes *wishes);
