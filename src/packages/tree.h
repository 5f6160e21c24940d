/* Folders that hostile code has filled. No link is followed. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"

/* Makes a tree readable by all and writable by its owner alone, without set-id bits, FIFOs or
 * sockets. Fails if it is too deep, or if a file holds one of `secrets`. */
int tree_seal(int parent_fd, const char *name, const StrList *secrets, uint64_t *ret_bytes,
              Error *err);

/* A number that changes when the file at `path` does, or a source file in the folder there. */
uint64_t tree_fingerprint(const char *path);
