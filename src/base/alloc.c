#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/exit_code.h"

void out_of_memory(void)
{
    (void)fputs(OUT_OF_MEMORY "\n", stderr);
    _exit(EXIT_REFUSED);
}

void *must_have(void *allocated)
{
    if (!allocated)
        out_of_memory();
    return allocated;
}

void *xcalloc(size_t count, size_t size)
{
    return must_have(calloc(count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return must_have(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return must_have(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
    char *text = NULL;

    if (vasprintf(&text, format, args) < 0)
        out_of_memory();
    return text;
}

char *xasprintf(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    return text;
}

void *array_grow(void *items, size_t count, size_t item_size)
{
    /* The capacity is not stored: it doubles whenever the count reaches a power of two. */
    if ((count & (count - 1)) == 0)
        items = must_have(reallocarray(items, count ? 2 * count : 1, item_size));
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}
