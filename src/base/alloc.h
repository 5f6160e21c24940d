/* Allocation that cannot fail: without memory the process exits, which also ends its sandbox. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

#define OUT_OF_MEMORY "mcpcage: out of memory"

_Noreturn void out_of_memory(void);

/* Passes on the result of a library's allocating call, or exits if it is NULL. */
NEVER_NULL void *must_have(void *allocated);

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2)));
NEVER_NULL char *xvasprintf(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

/* Makes room for item number `count`, zeroed, in an array that only this function has sized. */
NEVER_NULL void *array_grow(void *items, size_t count, size_t item_size);

/* Appends a zeroed item to a struct with `items` and `count`, and points to it. */
#define LIST_APPEND(list)                                                                \
    ((list)->items = array_grow((list)->items, (list)->count, sizeof((list)->items[0])), \
     &(list)->items[(list)->count++])
