/* Numbers and switches as people type them. Case, and spaces around the parts, do not matter. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

int bool_parse(const char *text, bool *ret, Error *err);
int integer_parse(const char *text, uint64_t least, uint64_t most, uint64_t *ret, Error *err);

/* `bare_unit` is the unit of a number that has none; with NULL, only 0 may go without. */
int size_parse(const char *text, const char *bare_unit, uint64_t *ret_bytes, Error *err);
int rate_parse(const char *text, const char *bare_unit, uint64_t *ret_bytes, Error *err);
int duration_parse(const char *text, const char *bare_unit, uint64_t *ret_ms, Error *err);

/* Cores, such as 0.5, or thousandths of one, such as 500m. */
int cpus_parse(const char *text, uint64_t *ret_millicpus, Error *err);

/* Whether `text` is `word`. */
bool word_is(const char *text, const char *word);

/* Every spelling of every unit, parted by spaces. The caller frees them. */
char *size_unit_names(void);
char *duration_unit_names(void);
char *cpus_unit_names(void);
