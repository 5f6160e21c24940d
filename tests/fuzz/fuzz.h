/* What the fuzz targets share. A target defines `fuzz_parts`, and an input's first byte picks one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/span.h"
#include "base/strlist.h"
#include "base/text.h"

typedef struct {
    char letter;
    void (*check)(Span input); /* No NUL follows the input, so reading past its end is seen. */
} FuzzPart;

extern const FuzzPart fuzz_parts[]; /* Ended by a letter of 0. */

/* Returns false if the input's first byte picks no part. */
bool fuzz_run(const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *file, int line, const char *condition);
#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

/* Takes one byte off the front, or gives 0. */
uint8_t input_take(Span *input);

/* Takes what comes before `separator` off the front, or everything. */
Span input_cut(Span *input, char separator);

/* Copies that the caller frees: up to the first NUL, or all of it with a NUL added. */
char *input_text(Span input);
char *input_bytes(Span input);

/* A command line, whose words are parted by line breaks. Words may be empty. */
void input_words(Span input, StrList *words);

/* From the first call on, a temporary folder is the working folder and the home, and nothing else
 * is in the environment. Gives its path. */
const char *fuzz_folder(void);

/* Puts a file in that folder, with the folders that lead to it. */
void fuzz_write(const char *path, Span content);
