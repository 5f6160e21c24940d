#include "base/strlist.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

void strlist_take(StrList *list, char *text)
{
    if (!list->items)
        list->items = array_grow(NULL, 0, sizeof(char *));
    list->items[list->count++] = text;
    list->items = array_grow(list->items, list->count, sizeof(char *));
}

void strlist_add(StrList *list, const char *text)
{
    strlist_take(list, xstrdup(text));
}

void strlist_addf(StrList *list, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    strlist_take(list, xvasprintf(format, args));
    va_end(args);
}

void strlist_add_once(StrList *list, const char *text)
{
    if (!strlist_has(list, text))
        strlist_add(list, text);
}

void strlist_split(StrList *list, const char *text, const char *separators)
{
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);

        strlist_take(list, xstrndup(text, length));
        text += length;
    }
}

char *strlist_join(const StrList *list, const char *separator)
{
    size_t size = 1;

    for (size_t i = 0; i < list->count; i++)
        size += strlen(list->items[i]) + strlen(separator);

    char *joined = xcalloc(size, 1);
    char *end = joined;

    for (size_t i = 0; i < list->count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), list->items[i]);
    return joined;
}

bool strlist_has(const StrList *list, const char *text)
{
    return list->items && text_is_one_of(text, (const char *const *)list->items);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(StrList *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(char *), compare_strings);
}

void strlist_sort_unique(StrList *list)
{
    size_t kept = 0;

    strlist_sort(list);
    for (size_t i = 0; i < list->count; i++) {
        char *item = list->items[i];

        list->items[i] = NULL;
        if (kept && text_equal(item, list->items[kept - 1]))
            free(item);
        else
            list->items[kept++] = item;
    }
    list->count = kept;
}

void strlist_clear(StrList *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (StrList){0};
}

char *strlist_pack(const StrList *list, size_t *ret_size)
{
    size_t size = 0;

    for (size_t i = 0; i < list->count; i++)
        size += strlen(list->items[i]) + 1;

    char *packed = xcalloc(size, 1);
    char *end = packed;

    for (size_t i = 0; i < list->count; i++)
        end = stpcpy(end, list->items[i]) + 1;
    *ret_size = size;
    return packed;
}
