#include "packages/record.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "policy/load.h"

enum {
    RECORD_VERSION = 1,
    MAX_RECORD_BYTES = 16 << 20,
};

int record_read(int dir_fd, const char *path, json_t **ret, Error *err)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;

    *ret = NULL;
    if (file_read(dir_fd, path, MAX_RECORD_BYTES, &text, &size, err) < 0)
        return err->code == ENOENT || err->code == ENOTDIR ? 0 : error_in_store(err);

    AUTO_JSON json_t *record = json_loadb(text, size, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(record, "version"));

    if (version > RECORD_VERSION) {
        error_fill(err, ENOTSUP, "%s was written by a newer mcpcage", path);
        return error_mend(err, "use that version, or another store with --store");
    }
    if (version != RECORD_VERSION)
        return error_set(err, EBADMSG, "%s is damaged", path);
    *ret = TAKE_PTR(record);
    return 0;
}

int record_write(int dir_fd, const char *name, json_t *record, Error *err)
{
    json_put(record, "version", json_integer(RECORD_VERSION));

    AUTO_FREE char *text = json_line(record);

    return file_replace(dir_fd, name, text, strlen(text), err);
}

int pin_read(const char *store, const char *name, json_t **ret, Error *err)
{
    AUTO_FREE char *path = xasprintf("%s/servers/%s/" PIN_RECORD, store, name);
    AUTO_JSON json_t *pin = NULL;
    int result = record_read(AT_FDCWD, path, &pin, err);

    if (pin && !server_name_is_valid(json_string_at(pin, "install")))
        result = error_set(err, EBADMSG, "%s is damaged", path);
    if (result < 0 && err->code == EBADMSG)
        return error_mend(err, "pin the newest version with 'mcpcage update', given the server's "
                               "arguments");
    if (result == 0)
        *ret = TAKE_PTR(pin);
    return result;
}
