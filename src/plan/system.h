/* The parts of the host that every sandbox sees. */
#pragma once

#include <stdbool.h>

/* Whether the real path `path` lies in /usr or one of the library and binary folders. */
bool system_covers(const char *path);
