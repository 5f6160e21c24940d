/* A row of strings, each with its NUL: the file's path, its folder, the server's name, and three
 * levels. A level is four strings for each setting, and an absent one. A string that is present has
 * a mark in front, so that an empty one differs from none. */
#include "policy/snapshot.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "base/text.h"

static const Snapshot *adopted;

static void put(StrList *row, const char *text)
{
    strlist_addf(row, "%s%s", text ? "=" : "", text ?: "");
}

static void put_level(StrList *row, const Level *level)
{
    for (size_t i = 0; i < level->count; i++) {
        put(row, level->items[i].option->key);
        put(row, level->items[i].text);
        put(row, level->items[i].second);
        put(row, level->items[i].origin);
    }
    put(row, NULL);
}

Snapshot snapshot_make(const Config *config, const ServerEntry *server)
{
    AUTO_STRLIST StrList row = {0};
    Snapshot snapshot;

    put(&row, config->path);
    put(&row, config->folder);
    put(&row, server->name);
    put_level(&row, &config->top);
    put_level(&row, &config->defaults);
    put_level(&row, &server->level);
    snapshot.bytes = strlist_pack(&row, &snapshot.size);
    return snapshot;
}

/* Takes the first string off the front of `rest`. */
static const char *take(Snapshot *rest)
{
    const char *text = rest->bytes;
    size_t size = strnlen(text, rest->size) + 1;

    if (size > rest->size)
        return NULL;
    rest->bytes += size;
    rest->size -= size;
    return *text ? text + 1 : NULL;
}

static void take_level(Snapshot *rest, const char *folder, Level *level)
{
    *level = (Level){.source = SOURCE_FILE, .folder = folder};
    for (const char *key; (key = take(rest));) {
        const char *text = take(rest);
        const char *second = take(rest);

        level_add_pair(level, option_by_key(key), text, second, take(rest) ?: "");
    }
}

static void snapshot_read(Snapshot rest, Config *config)
{
    ServerEntry *server = LIST_APPEND(&config->servers);

    config->is_readable = true;
    config->path = xstrdup(take(&rest) ?: "");
    config->folder = xstrdup(take(&rest) ?: "");
    server->name = xstrdup(take(&rest) ?: "");
    take_level(&rest, config->folder, &config->top);
    take_level(&rest, config->folder, &config->defaults);
    take_level(&rest, config->folder, &server->level);
}

static bool both_absent_or_equal(const char *a, const char *b)
{
    return a && b ? text_equal(a, b) : a == b;
}

static bool levels_agree(const Level *a, const Level *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (a->items[i].option != b->items[i].option ||
            !both_absent_or_equal(a->items[i].text, b->items[i].text) ||
            !both_absent_or_equal(a->items[i].second, b->items[i].second))
            return false;
    return a->count == b->count;
}

bool snapshot_means_the_same(const Snapshot *a, const Snapshot *b)
{
    AUTO_CONFIG Config first = {0};
    AUTO_CONFIG Config second = {0};

    snapshot_read(*a, &first);
    snapshot_read(*b, &second);
    return text_equal(first.folder, second.folder) && levels_agree(&first.top, &second.top) &&
           levels_agree(&first.defaults, &second.defaults) &&
           levels_agree(&first.servers.items[0].level, &second.servers.items[0].level);
}

void snapshot_clear(Snapshot *snapshot)
{
    free(snapshot->bytes);
    *snapshot = (Snapshot){0};
}

void snapshot_adopt(const Snapshot *snapshot)
{
    adopted = snapshot;
}

bool snapshot_read_adopted(Config *config)
{
    if (adopted)
        snapshot_read(*adopted, config);
    return adopted != NULL;
}
