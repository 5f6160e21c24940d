/* -v, --mount and --tmpfs: host paths become grants, and the rest volumes. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/container/line.h"
#include "policy/load.h"
#include "policy/quantity.h"

typedef struct {
    const char *type, *source, *target;
    bool is_read_only;
    uint64_t size;
} Wish;

static int add_volume(Line *line, const Wish *wish, Error *err)
{
    AUTO_FREE char *target = path_tidy(wish->target);

    if (wish->source && !server_name_is_valid(wish->source)) {
        error_fill(err, EINVAL, "'%.80s' is neither a path nor a volume's name", wish->source);
        return error_mend(err, "start a path with /, ./ or ~/");
    }
    if (!wish->source && text_equal(target, "/tmp")) {
        AUTO_FREE char *size = xasprintf("%" PRIu64 "B", wish->size);

        if (wish->size)
            line_set(line, "filesystem.tmpSize", size);
        return 0;
    }
    *LIST_APPEND(&line->extras->volumes) = (Volume){
        .name = wish->source ? xstrdup(wish->source) : NULL,
        .target = TAKE_PTR(target),
        .origin = xstrdup(line->origin),
        .is_read_only = wish->is_read_only,
        .size = wish->size,
    };
    return 0;
}

static int add_wish(Line *line, const Wish *wish, Error *err)
{
    static const char *const types[] = {"bind", "volume", "tmpfs", NULL};

    if (!text_is_one_of(wish->type, types))
        return error_set(err, ENOTSUP, "the type '%.80s' is not bind, volume or tmpfs", wish->type);
    if (!wish->target || wish->target[0] != '/' || path_has_dot_dot(wish->target))
        return error_set(err, EINVAL, "it needs a target that is an absolute path without '..'");
    if (text_equal(wish->type, "tmpfs") && wish->source)
        return error_set(err, EINVAL, "a tmpfs has no source");
    if (!text_equal(wish->type, "bind"))
        return add_volume(line, wish, err);
    if (!wish->source)
        return error_set(err, EINVAL, "a bind needs a source");
    level_add_pair(&line->level,
                   option_by_key(wish->is_read_only ? "filesystem.read" : "filesystem.write"),
                   wish->source, wish->target, line->origin);
    return 0;
}

static int read_volume_options(const char *text, Wish *wish, Error *err)
{
    /* Nothing is relabelled for SELinux, and the others matter only on macOS or are the default. */
    static const char *const idle[] = {"rw",         "z",        "Z",       "cached", "delegated",
                                       "consistent", "rprivate", "private", NULL};
    AUTO_STRLIST StrList words = {0};

    strlist_split(&words, text, ",");
    for (size_t i = 0; i < words.count; i++) {
        if (text_equal(words.items[i], "ro") || text_equal(words.items[i], "readonly")) {
            wish->is_read_only = true;
        } else if (!text_is_one_of(words.items[i], idle)) {
            error_fill(err, EINVAL, "'%.80s' is not an option of a volume that mcpcage knows",
                       words.items[i]);
            return error_mend(err, "write SOURCE:TARGET[:ro]; a path with a colon needs --mount");
        }
    }
    return 0;
}

int line_read_volume(Line *line, const char *value, Error *err)
{
    AUTO_FREE char *copy = xstrdup(value);
    char *rest = copy;
    const char *first = strsep(&rest, ":");
    const char *second = strsep(&rest, ":");
    Wish wish = {.type = "volume", .source = second ? first : NULL, .target = second ?: first};

    if (wish.source && *wish.source && strchr("/.~", *wish.source))
        wish.type = "bind";
    return rest && read_volume_options(rest, &wish, err) < 0 ? -1 : add_wish(line, &wish, err);
}

/* One record of CSV, in which a field may be quoted, with "" for a quote. */
static int split_fields(const char *text, StrList *fields, Error *err)
{
    AUTO_FREE char *field = xcalloc(strlen(text) + 1, 1);

    for (;; text++) {
        bool is_quoted = *text == '"';
        size_t length = 0;

        for (text += is_quoted; *text && (is_quoted || *text != ','); text++) {
            if (is_quoted && *text == '"' && *++text != '"') {
                is_quoted = false;
                break;
            }
            field[length++] = *text;
        }
        if (is_quoted || (*text && *text != ','))
            return error_set(err, EINVAL, "a quote must enclose a whole field");
        strlist_take(fields, xstrndup(field, length));
        if (!*text)
            return 0;
    }
}

static int read_field(char *field, Wish *wish, Error *err)
{
    static const char *const sources[] = {"source", "src", NULL};
    static const char *const targets[] = {"target", "dst", "destination", NULL};
    static const char *const idle[] = {"consistency", "tmpfs-mode", "relabel", NULL};
    const char *key = strsep(&field, "=");
    const char *value = field;

    if (text_equal(key, "readonly") || text_equal(key, "ro"))
        return bool_parse(value ?: "true", &wish->is_read_only, err);
    if (value && text_equal(key, "tmpfs-size"))
        return line_read_size(value, &wish->size, err);
    if (value && text_equal(key, "type"))
        wish->type = value;
    else if (value && text_is_one_of(key, sources))
        wish->source = value;
    else if (value && text_is_one_of(key, targets))
        wish->target = value;
    else if (!text_is_one_of(key, idle)) {
        error_fill(err, EINVAL, "'%.80s' is not a field that mcpcage knows, or lacks its value",
                   key);
        return error_mend(err, "use type, source, target, readonly and tmpfs-size");
    }
    return 0;
}

int line_read_mount(Line *line, const char *value, Error *err)
{
    AUTO_STRLIST StrList fields = {0};
    Wish wish = {.type = "volume"};

    if (split_fields(value, &fields, err) < 0)
        return -1;
    for (size_t i = 0; i < fields.count; i++)
        if (read_field(fields.items[i], &wish, err) < 0)
            return -1;
    return add_wish(line, &wish, err);
}

int line_read_tmpfs(Line *line, const char *value, Error *err)
{
    static const char *const idle[] = {"rw", "nosuid", "nodev", "exec", NULL};
    AUTO_FREE char *target = xstrndup(value, strcspn(value, ":"));
    AUTO_STRLIST StrList words = {0};
    Wish wish = {.type = "tmpfs", .target = target};

    strlist_split(&words, value + strlen(target), ":,");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];

        if (text_starts_with(word, "size=")) {
            if (line_read_size(word + strlen("size="), &wish.size, err) < 0)
                return -1;
        } else if (!text_is_one_of(word, idle)) {
            strlist_addf(line->warnings, "%s: '%.80s' has no effect", line->origin, word);
        }
    }
    return add_wish(line, &wish, err);
}
