/* Paths as text. Nothing here looks at the disk. Comparisons expect tidy, absolute paths. */
#pragma once

#include <stdbool.h>

/* For a caller that has no PATH. */
#define DEFAULT_SEARCH_PATH "/usr/local/bin:/usr/bin:/bin"

/* Drops empty and "." components and a trailing slash. ".." stays: links decide its meaning. */
char *path_tidy(const char *path);

/* `folder`/`rest`, or `folder` alone where `rest` is empty. */
char *path_join(const char *folder, const char *rest);

/* `path`, tidied, and put below `start` if it is relative. */
char *path_absolute(const char *start, const char *path);

char *path_parent(const char *path);
const char *path_name(const char *path);
bool path_has_dot_dot(const char *path);

/* The rest of `path` below `folder`, "" for the folder itself, or NULL. Compares by component. */
const char *path_below(const char *path, const char *folder);
bool path_is_within(const char *path, const char *folder);
