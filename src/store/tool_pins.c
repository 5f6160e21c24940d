#include "store/tool_pins.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"

enum {
    PINS_VERSION = 1,
    FILE_MAX = 16 << 20,
    DEFINITION_MAX = 256 << 10,
    FIRST_USE_SECONDS = 60,
};

/* The steward passes the text along, and never parses it. */
static int fetch_text(void *context, void *data, int *fd, Error *err)
{
    const ToolPins *pins = context;
    AUTO_FREE char *text = NULL;
    size_t size = 0;

    (void)data;
    close_fd(fd);
    if (file_read(pins->server_fd, TOOL_PINS_FILE, FILE_MAX, &text, &size, err) < 0)
        return error_in_store(err);
    return memory_file(text, size, fd, err);
}

static int store_text(void *context, void *data, int *fd, Error *err)
{
    const ToolPins *pins = context;
    AUTO_CLOSE int source = take_fd(fd);
    AUTO_FREE char *text = NULL;
    size_t size = 0;

    (void)data;
    if (fd_read_all(source, FILE_MAX, &text, &size, err) < 0)
        return -1;
    return file_replace(pins->server_fd, TOOL_PINS_FILE, text, size, err);
}

static int take_lock(void *context, void *data, int *fd, Error *err)
{
    const ToolPins *pins = context;
    AUTO_CLOSE int lock = open_no_links(pins->server_fd, "tools.lock", O_RDWR | O_CREAT, 0600);

    (void)data;
    if (lock < 0) {
        error_fill_errno(err, "cannot open the server's tools.lock");
        return error_in_store(err);
    }
    if (fd_lock(lock, LOCK_EX, LOCK_PATIENCE_MS) < 0)
        return error_errno(err, "cannot lock the server's tool pins");
    close_fd(fd);
    *fd = take_fd(&lock);
    return 0;
}

static const Errand FETCH_TEXT = {fetch_text, 0};
static const Errand STORE_TEXT = {store_text, 0};
static const Errand TAKE_LOCK = {take_lock, 0};

void tool_pins_enlist(ToolPins *pins, Steward *steward)
{
    pins->steward = steward;
    steward_enlist(steward, &FETCH_TEXT, pins);
    steward_enlist(steward, &STORE_TEXT, pins);
    steward_enlist(steward, &TAKE_LOCK, pins);
    steward_keep(steward, pins->server_fd);
}

static bool holds_only_strings(json_t *table)
{
    const char *name;
    const json_t *value;

    json_object_foreach(table, name, value)
    {
        if (!json_is_string(value))
            return false;
    }
    return json_is_object(table);
}

static void put_tables(ToolPins *pins, json_t *pinned, json_t *pending, bool is_sealed)
{
    json_decref(pins->pinned);
    json_decref(pins->pending);
    pins->pinned = pinned;
    pins->pending = pending;
    pins->is_sealed = is_sealed;
    pins->began = 0;
}

/* A server can end each page with a cursor, and so never finish its first list. */
static bool first_use_has_lapsed(time_t began)
{
    time_t now = time(NULL);

    return began < now - FIRST_USE_SECONDS || began > now + FIRST_USE_SECONDS;
}

static int read_pins(ToolPins *pins, Error *err)
{
    AUTO_FREE char *text = NULL;
    AUTO_CLOSE int copy = -1;
    size_t size = 0;

    if (steward_ask(pins->steward, &FETCH_TEXT, pins, NULL, &copy, err) < 0 ||
        fd_read_all(copy, FILE_MAX, &text, &size, err) < 0)
        return -1;

    AUTO_JSON json_t *record = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
    json_int_t version = json_integer_value(json_object_get(record, "version"));
    json_t *pinned = json_object_get(record, "pinned");
    json_t *pending = json_object_get(record, "pending");
    const json_t *sealed = json_object_get(record, "sealed");

    if (version > PINS_VERSION) {
        error_fill(err, EPROTO, "the server's " TOOL_PINS_FILE " is from a later mcpcage");
        return error_mend(err, "use that version, or a later one");
    }
    if (version != PINS_VERSION || !holds_only_strings(pinned) || !holds_only_strings(pending) ||
        !json_is_boolean(sealed)) {
        error_fill(err, EINVAL, "the server's " TOOL_PINS_FILE " is damaged");
        return error_mend(err, "restore it in the store's servers/NAME, or remove it there to "
                               "trust whatever the server lists next");
    }
    put_tables(pins, json_incref(pinned), json_incref(pending), json_is_true(sealed));
    pins->began = (time_t)json_integer_value(json_object_get(record, "began"));
    pins->is_sealed |= json_object_size(pinned) > 0 && first_use_has_lapsed(pins->began);
    return 0;
}

int tool_pins_refresh(ToolPins *pins, Error *err)
{
    struct stat now = {0};

    if (fstatat(pins->server_fd, TOOL_PINS_FILE, &now, AT_SYMLINK_NOFOLLOW) < 0) {
        if (errno != ENOENT)
            return error_errno(err, "cannot look at the server's " TOOL_PINS_FILE);
        put_tables(pins, json_new_object(), json_new_object(), false);
    } else if (now.st_ino != pins->seen.st_ino || now.st_size != pins->seen.st_size ||
               now.st_ctim.tv_sec != pins->seen.st_ctim.tv_sec ||
               now.st_ctim.tv_nsec != pins->seen.st_ctim.tv_nsec) {
        if (read_pins(pins, err) < 0)
            return -1;
    }
    pins->seen = now;
    return 0;
}

int tool_pins_open(int server_fd, ToolPins *pins, Error *err)
{
    *pins = (ToolPins){.server_fd = server_fd};
    return tool_pins_refresh(pins, err);
}

void tool_pins_close(ToolPins *pins)
{
    put_tables(pins, NULL, NULL, false);
}

int tool_pins_lock(ToolPins *pins, int *ret_lock, Error *err)
{
    AUTO_CLOSE int lock = -1;

    if (steward_ask(pins->steward, &TAKE_LOCK, pins, NULL, &lock, err) < 0)
        return -1;
    /* Two quick replacements can look alike, and a change must start from the last one. */
    pins->seen = (struct stat){0};
    if (tool_pins_refresh(pins, err) < 0)
        return -1;
    *ret_lock = take_fd(&lock);
    return 0;
}

int tool_pins_save(ToolPins *pins, Error *err)
{
    AUTO_JSON json_t *record = json_new_object();

    if (!pins->began && json_object_size(pins->pinned) > 0)
        pins->began = time(NULL);
    json_put(record, "version", json_integer(PINS_VERSION));
    json_put(record, "began", json_integer(pins->began));
    json_put(record, "sealed", json_boolean(pins->is_sealed));
    json_put(record, "pinned", json_incref(pins->pinned));
    json_put(record, "pending", json_incref(pins->pending));

    AUTO_FREE char *text = json_line(record);
    AUTO_CLOSE int copy = -1;

    pins->seen = (struct stat){0};
    if (strlen(text) > FILE_MAX)
        return error_set(err, EFBIG, "the server's tool definitions take more than 16M");
    if (memory_file(text, strlen(text), &copy, err) < 0)
        return -1;
    return steward_ask(pins->steward, &STORE_TEXT, pins, NULL, &copy, err);
}

json_t *tool_definition_parse(const char *text, size_t size)
{
    const size_t flags = JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;

    if (size > DEFINITION_MAX)
        return NULL;
    /* Schemas give bounds such as 2^64 - 1, which fit no integer of Jansson's. */
    return json_loadb(text, size, flags, NULL)
               ?: json_loadb(text, size, flags | JSON_DECODE_INT_AS_REAL, NULL);
}

bool tool_definitions_agree(const json_t *one, const json_t *other)
{
    if (!one || !other || json_equal(one, other))
        return one && other;

    AUTO_JSON json_t *first =
        tool_definition_parse(json_string_value(one), json_string_length(one));
    AUTO_JSON json_t *second =
        tool_definition_parse(json_string_value(other), json_string_length(other));

    return json_equal(first, second);
}
