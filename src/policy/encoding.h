#pragma once

#include <stddef.h>

#include "base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The name of the UTF-16 or UTF-32 that a file is in, or NULL for UTF-8. */
const char *text_wide_encoding(const char *bytes, size_t size);

/* Updates `size`, and adds a NUL. A byte order mark stays one. */
int text_convert(const char *from, const char *to, const char *bytes, size_t *size, char **ret,
                 Error *err);

/* A text file as editors save it (UTF-8, UTF-16 or UTF-32, with or without a byte order mark, with
 * any line ends), as UTF-8 with LF line ends. A NUL in it is an error. */
int text_decode(const char *bytes, size_t size, char **ret, Error *err);
