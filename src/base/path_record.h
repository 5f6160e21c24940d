/* A stored list of paths: {"version": 1, "paths": [...]}. */
#pragma once

#include "base/error.h"
#include "base/file.h"
#include "base/strlist.h"

/* Adds the paths in their order. The error's code is EBADMSG for a damaged record, and ENOTSUP for
 * one of a later version. */
int path_record_read(int dir_fd, const char *file, StrList *paths, Error *err);

/* Replaces the record atomically. */
int path_record_write(int dir_fd, const char *name, const StrList *paths, FileReplacer *replace,
                      Error *err);
