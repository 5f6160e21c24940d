#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Whether `text` is in a list that ends with NULL. */
bool text_is_one_of(const char *text, const char *const *list);

/* Both always terminate the buffer, and return whether everything fitted. */
bool text_copy(char *buffer, size_t size, const char *text);
bool text_format(char *buffer, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The length of the UTF-8 character that starts the `size` bytes at `text`, or 0 if none does. */
size_t text_character(const char *text, size_t size, uint32_t *ret_point);

/* A copy that is safe on a terminal and in JSON: control codes and broken UTF-8 become \xNN. */
char *text_printable(const char *text);

/* The same, and also for characters that show as nothing: for text that a person is to approve. */
char *text_revealed(const char *text);

/* Undoes the %NN of an address. A '%' that starts no escape stands for itself, as people seldom
 * escape it. A NUL follows the result, which may hold others. */
char *text_unescape(const char *text, size_t length, size_t *ret_size);

/* 64-bit FNV-1a, continued from `hash`. Stored names depend on it, so it must never change. */
#define TEXT_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t text_hash(uint64_t hash, const void *bytes, size_t length);

/* With its NUL, so that "a", "bc" differs from "ab", "c". */
static inline uint64_t text_hash_word(uint64_t hash, const char *word)
{
    return text_hash(hash, word, strlen(word) + 1);
}
