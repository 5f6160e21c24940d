/* Bytes held back until it is known whether they may pass: a few in memory, and the rest in a
 * temporary file that has no name. */
#pragma once

#include <event2/buffer.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/steward.h"

enum {
    SPOOL_MEMORY_MAX = 512 << 10,
    SPOOL_FILE_MAX = 128 << 20,
};

/* The bytes in the file come first. */
typedef struct {
    int fd;
    size_t file_start, file_end;
    char *memory;
    size_t memory_size, memory_room;
} Spool;

#define SPOOL_EMPTY ((Spool){.fd = -1})

/* From now on every spool gets its file from `steward`. NULL takes that back. */
void spool_enlist(Steward *steward);

size_t spool_size(const Spool *spool);

/* Always keeps the bytes. Returns false if the spool is now full, and must be emptied. */
bool spool_add(Spool *spool, const char *bytes, size_t size);

/* Keeps only the first `size` bytes. With 0, gives up the file and the memory. */
void spool_truncate(Spool *spool, size_t size);

/* Moves a bounded piece from the front to `out`. Returns false if the file could not be read:
 * the spool is then empty, and its bytes are lost. */
bool spool_move_some(Spool *spool, struct evbuffer *out);

/* evbuffer_add, with the project's answer to a lack of memory. */
void buffer_add(struct evbuffer *buffer, const void *bytes, size_t size);
