#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Owns its strings. Once it has any, items[count] is NULL, so it can serve as an argv. */
typedef struct {
    char **items;
    size_t count;
} StrList;

void strlist_add(StrList *list, const char *text);
void strlist_take(StrList *list, char *text);
void strlist_addf(StrList *list, const char *format, ...) __attribute__((format(printf, 2, 3)));
void strlist_add_once(StrList *list, const char *text);

/* Adds each non-empty piece of `text`, split at any of `separators`. */
void strlist_split(StrList *list, const char *text, const char *separators);
char *strlist_join(const StrList *list, const char *separator);

/* The strings one after another, each with its NUL. */
char *strlist_pack(const StrList *list, size_t *ret_size);

bool strlist_has(const StrList *list, const char *text);
void strlist_sort(StrList *list);
void strlist_sort_unique(StrList *list);
void strlist_clear(StrList *list);

#define AUTO_STRLIST __attribute__((cleanup(strlist_clear)))
