/* The difference between two texts, for a person to read. */
#pragma once

#include "base/strlist.h"

/* Adds the lines of a unified diff, without file names or line ends: "@@ line N" before each hunk,
 * then lines that begin with ' ', '-' or '+'. Adds none for equal texts. They are not escaped. */
void diff_lines(const char *before, const char *after, size_t context, StrList *lines);
