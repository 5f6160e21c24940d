/* Showing JSON that came from a log or from another process. */
#pragma once

#include "base/json.h"

/* A string member, safe on a terminal; "" if there is none. The caller frees it. */
char *output_field(const json_t *object, const char *key);

/* Prints one line, all in ASCII, so that no control code can reach a terminal. */
void output_json_line(const json_t *value);
