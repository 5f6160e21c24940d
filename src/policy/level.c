#include "policy/level.h"

#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"

void level_add_pair(Level *level, const Option *option, const char *text, const char *second,
                    const char *origin)
{
    *LIST_APPEND(level) = (Setting){
        .option = option,
        .text = text ? xstrdup(text) : NULL,
        .second = second ? xstrdup(second) : NULL,
        .origin = xstrdup(origin),
    };
}

static void split_at_commas(StrList *pieces, const char *text)
{
    while (*(text += strspn(text, ", "))) {
        size_t length = strcspn(text, ",");

        while (text[length - 1] == ' ')
            length--;
        strlist_take(pieces, xstrndup(text, length));
        text += length;
    }
}

void level_add(Level *level, const Option *option, const char *text, const char *origin)
{
    const char *equals = option->kind == KIND_ENV ? strchr(text, '=') : NULL;
    AUTO_STRLIST StrList pieces = {0};

    if (equals)
        strlist_take(&pieces, xstrndup(text, (size_t)(equals - text)));
    else if (option->traits & OPTION_KEEPS_SPACES)
        split_at_commas(&pieces, text);
    else if (option_takes_commas(option))
        strlist_split(&pieces, text, ", \t\r\n");
    if (!pieces.count)
        strlist_add(&pieces, text);
    for (size_t i = 0; i < pieces.count; i++)
        level_add_pair(level, option, pieces.items[i], equals ? equals + 1 : NULL, origin);
}

const Setting *level_find(const Level *level, const Option *option)
{
    for (size_t i = level->count; i > 0; i--)
        if (level->items[i - 1].option == option)
            return &level->items[i - 1];
    return NULL;
}

size_t level_with(const Level *const *levels, size_t count, const char *key)
{
    const Option *option = option_by_key(key);

    for (size_t i = count; i-- > 0;)
        if (level_find(levels[i], option))
            return i;
    return count;
}

int level_blame(const Level *level, const Setting *setting, Error *err)
{
    if (level->source == SOURCE_FILE)
        return error_wrap(err, "%s: %s", setting->origin, setting->option->key);
    return error_wrap(err, "%s", setting->origin);
}

void level_clear(Level *level)
{
    for (size_t i = 0; i < level->count; i++) {
        free(level->items[i].text);
        free(level->items[i].second);
        free(level->items[i].origin);
    }
    free(level->items);
    *level = (Level){0};
}
