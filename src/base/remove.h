#pragma once

#include "base/error.h"

/* Removes `name` in `dir_fd` with all that it holds, as a hostile program may have left it: it
 * follows no link, unlocks folders, and takes any depth. That there is no such name is no error. */
int remove_tree(int dir_fd, const char *name, Error *err);
