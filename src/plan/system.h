/* The parts of the host that every sandbox sees. */
#pragma once

#include <stdbool.h>

/* Whether the real path `path` lies in /usr or one of the library and binary folders. */
bool system_covers(const char *path);

/* Whether `path` lies in /proc, /sys or /dev (but not below /dev/shm, which holds plain files). */
bool system_is_kernel_tree(const char *path);
