#include "learn/record.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define RECORD_FILE "learned.json"
#define LOCK_FILE "learned.lock"

enum {
    RECORD_VERSION = 1,
    FILE_MAX = 32 << 20,
};

/* In the order of their bits. */
static const char *const USE_NAMES[] = {"pass",   "probe", "read",  "write", "socket",   "own",
                                        "mapped", "odd",   "reach", "local", "metadata", "unfit"};

Record record_new(void)
{
    return (Record){.paths = json_new_object(), .hosts = json_new_object()};
}

void record_clear(Record *record)
{
    json_decref(record->paths);
    json_decref(record->hosts);
    *record = (Record){0};
}

bool record_note(Record *record, json_t *table, const char *name, unsigned uses)
{
    AUTO_FREE char *shown = text_revealed(name);
    size_t most = table == record->paths ? RECORD_MAX_PATHS : RECORD_MAX_HOSTS;
    unsigned before = record_uses(table, shown);

    if (!text_equal(shown, name))
        uses |= USE_ODD;
    if ((before | uses) == before)
        return false;
    if (strlen(shown) > RECORD_MAX_NAME || (!before && json_object_size(table) >= most)) {
        bool is_news = !record->is_incomplete;

        record->is_incomplete = true;
        return is_news;
    }
    json_put(table, shown, json_integer(before | uses));
    return true;
}

static unsigned read_uses(const json_t *words)
{
    unsigned uses = 0;

    for (size_t i = 0; i < json_array_size(words); i++)
        for (size_t bit = 0; bit < ARRAY_LEN(USE_NAMES); bit++)
            if (text_equal(json_string_value(json_array_get(words, i)) ?: "", USE_NAMES[bit]))
                uses |= 1U << bit;
    return uses;
}

static bool read_table(Record *record, json_t *table, json_t *stored)
{
    const char *name;
    const json_t *words;

    json_object_foreach(stored, name, words)
    {
        unsigned uses = read_uses(words);

        if (!uses || (table == record->paths && (name[0] != '/' || path_has_dot_dot(name))))
            return false;
        record_note(record, table, name, uses);
    }
    return json_is_object(stored);
}

int record_load(int server_fd, Record *record, Error *err)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;

    if (file_read(server_fd, RECORD_FILE, FILE_MAX, &text, &size, err) < 0)
        return err->code == ENOENT ? -1 : error_in_store(err);

    AUTO_JSON json_t *stored = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
    json_int_t version = json_integer_value(json_object_get(stored, "version"));

    if (version > RECORD_VERSION) {
        error_fill(err, EPROTO, "the server's " RECORD_FILE " is from a later mcpcage");
        return error_mend(err, "use that version, or start afresh with --forget");
    }
    if (version != RECORD_VERSION ||
        !read_table(record, record->paths, json_object_get(stored, "paths")) ||
        !read_table(record, record->hosts, json_object_get(stored, "hosts"))) {
        error_fill(err, EINVAL, "the server's " RECORD_FILE " is damaged");
        return error_mend(err, "start afresh with --forget");
    }
    record->is_incomplete |= json_is_true(json_object_get(stored, "incomplete"));
    return 0;
}

static json_t *spell_table(json_t *table)
{
    json_t *stored = json_new_object();
    const char *name;
    const json_t *uses;

    json_object_foreach(table, name, uses)
    {
        json_t *words = json_new_array();

        for (size_t bit = 0; bit < ARRAY_LEN(USE_NAMES); bit++)
            if (json_integer_value(uses) & (1U << bit))
                json_push(words, json_text(USE_NAMES[bit]));
        json_put(stored, name, words);
    }
    return stored;
}

int record_store(int server_fd, Record *record, FileReplacer *replace, Error *err)
{
    AUTO_CLOSE int lock = open_no_links(server_fd, LOCK_FILE, O_RDWR | O_CREAT, 0600);

    if (lock < 0 || fd_lock(lock, LOCK_EX, LOCK_PATIENCE_MS) < 0) {
        error_fill_errno(err, "cannot lock the server's " LOCK_FILE);
        return error_in_store(err);
    }
    if (record_load(server_fd, record, err) < 0 && err->code != ENOENT)
        return -1;

    AUTO_JSON json_t *stored = json_new_object();

    json_put(stored, "version", json_integer(RECORD_VERSION));
    json_put(stored, "paths", spell_table(record->paths));
    json_put(stored, "hosts", spell_table(record->hosts));
    json_put(stored, "incomplete", json_boolean(record->is_incomplete));

    AUTO_FREE char *text = json_line(stored);

    return replace(server_fd, RECORD_FILE, text, strlen(text), err);
}

int record_forget(int server_fd, Error *err)
{
    if (unlinkat(server_fd, RECORD_FILE, 0) < 0 && errno != ENOENT)
        return error_errno(err, "cannot remove the server's " RECORD_FILE);
    return 0;
}
