#pragma once

#include <stdbool.h>

#include "base/error.h"

/* The error never shows `name`, which may be a secret that was put in the wrong place. */
int env_name_check(const char *name, bool has_value, Error *err);
