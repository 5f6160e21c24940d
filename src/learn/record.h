/* STORE/servers/NAME/learned.json: what a server has tried, over all its runs under `learn`.
 * The server chose every name in it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"

enum {
    RECORD_MAX_PATHS = 8192,
    RECORD_MAX_HOSTS = 512,
    RECORD_MAX_NAME = 1024,
};

typedef enum {
    USE_PASS = 1 << 0, /* Looked at without following a link, as on the way to something else. */
    USE_PROBE = 1 << 1,
    USE_READ = 1 << 2,
    USE_WRITE = 1 << 3, /* For a folder, that includes making and removing names in it. */
    USE_SOCKET = 1 << 4,
    USE_OWN = 1 << 5,    /* It wrote the path of this name in its own home or /tmp. */
    USE_MAPPED = 1 << 6, /* It saw the path under another name. */
    USE_ODD = 1 << 7,    /* The name has been escaped. */

    USE_REACH = 1 << 8,
    USE_LOCAL = 1 << 9, /* The host led to a local address. */
    USE_METADATA = 1 << 10,
    USE_UNFIT = 1 << 11, /* No host rule would carry it. */
} Use;

/* Both tables map a name to its uses. Paths are the host's; a host is NAME or NAME:PORT. */
typedef struct {
    json_t *paths, *hosts;
    bool is_incomplete;
} Record;

Record record_new(void);
void record_clear(Record *record);

#define AUTO_RECORD __attribute__((cleanup(record_clear)))

static inline unsigned record_uses(const json_t *table, const char *name)
{
    return (unsigned)json_integer_value(json_object_get(table, name));
}

/* `table` is one of the record's. Returns whether the record has changed. */
bool record_note(Record *record, json_t *table, const char *name, unsigned uses);

/* Adds what the file holds. The error's code is ENOENT where there is none. */
int record_load(int server_fd, Record *record, Error *err);

/* Adds the record to the file, which other runs of the server may be writing too. */
int record_store(int server_fd, Record *record, FileReplacer *replace, Error *err);
int record_forget(int server_fd, Error *err);
