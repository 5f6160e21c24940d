/* The scanner's fast path, for the bulk of a message, where no envelope's field can be. */
#pragma once

#include "mcp/syntax.h"

/* From a place where a value is due, steps over what is plainly right, and returns where it
 * stopped: before `end`, and perhaps at `at`. It never rises above `outer_depth`, and never judges:
 * what is wrong, cut short by `end` or too deep is left to the scanner, with `syntax` set for it.
 */
const char *skim(Syntax *syntax, uint64_t outer_depth, const char *at, const char *end);
