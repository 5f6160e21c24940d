/* Proves confinement from inside: a probe tries each row of a table unconfined, then in a sandbox.
 */
#pragma once

#include "base/json.h"
#include "doctor/wishes.h"

/* Gives the document of `selftest --json`. Fails where no back end starts. */
int selftest_run(const Wishes *wishes, json_t **ret, Error *err);
