/* A stored list of paths: {"version": 1, "paths": [...]}. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Adds the paths in their order. A missing or damaged record is an empty one. */
void path_record_read(int dir_fd, const char *file, StrList *paths);

/* Replaces the record atomically. */
int path_record_write(int dir_fd, const char *name, const StrList *paths, Error *err);
