/* The small text files of /proc and of cgroups, read without allocating. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    char text[8192]; /* A longer file is cut short. */
} KernelFile;

/* Both return false and errno. The second reads from the start of a file that stays open. */
bool kernel_file_read(int dir_fd, const char *path, KernelFile *ret);
bool kernel_file_reread(int fd, KernelFile *ret);

/* The number after `key` on the line that starts with it, or 0. `key` includes its separator. */
uint64_t kernel_file_field(const KernelFile *file, const char *key);

/* Whether `word` is in a list that spaces, commas or line ends separate. */
bool word_is_listed(const char *list, const char *word);

/* The number that a file holds, or `otherwise`. */
uint64_t kernel_number(int dir_fd, const char *path, uint64_t otherwise);

/* For a file of any length, a line at a time. NULL and errno on failure. */
FILE *kernel_stream(int dir_fd, const char *path);

static inline void close_stream(FILE **stream)
{
    if (*stream)
        (void)fclose(*stream);
}

#define AUTO_FCLOSE __attribute__((cleanup(close_stream)))
