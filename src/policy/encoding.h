#pragma once

#include <stddef.h>

#include "base/error.h"

/* A text file as editors save it (UTF-8, UTF-16 or UTF-32, with or without a byte order mark, with
 * any line ends), as UTF-8 with LF line ends. A NUL in it is an error. */
int text_decode(const char *bytes, size_t size, char **ret, Error *err);
