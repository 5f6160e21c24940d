#include "base/path_record.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/json.h"

enum {
    RECORD_VERSION = 1,
    MAX_RECORD = 4 << 20
};

int path_record_read(int dir_fd, const char *file, StrList *paths, Error *err)
{
    AUTO_FREE char *text = NULL;

    if (file_read(dir_fd, file, MAX_RECORD, &text, NULL, err) < 0)
        return -1;

    AUTO_JSON json_t *record = json_loads(text, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(record, "version"));
    const json_t *list = json_object_get(record, "paths");

    if (version > RECORD_VERSION) {
        error_fill(err, ENOTSUP, "%s was written by a newer mcpcage", file);
        return error_mend(err, "use that version, or another store with --store");
    }
    if (version != RECORD_VERSION || !json_is_array(list))
        return error_set(err, EBADMSG, "%s is damaged", file);
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!json_is_string(json_array_get(list, i)))
            return error_set(err, EBADMSG, "%s is damaged", file);
        strlist_add(paths, json_string_value(json_array_get(list, i)));
    }
    return 0;
}

int path_record_write(int dir_fd, const char *name, const StrList *paths, FileReplacer *replace,
                      Error *err)
{
    AUTO_JSON json_t *record = json_new_object();
    json_t *list = json_new_array();

    for (size_t i = 0; i < paths->count; i++)
        json_push(list, json_text(paths->items[i]));
    json_put(record, "version", json_integer(RECORD_VERSION));
    json_put(record, "paths", list);

    AUTO_FREE char *text = json_line(record);

    return replace(dir_fd, name, text, strlen(text), err);
}
