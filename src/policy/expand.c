#include "policy/expand.h"

#include <ctype.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/strlist.h"
#include "base/text.h"
#include "policy/reference.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
    VALUE_MAX_BYTES = 128 * 1024 /* The kernel's limit for one variable. */
};

static bool starts_at_home(const char *text)
{
    return text[0] == '~' && (text[1] == '\0' || text[1] == '/');
}

/* Reads the ${NAME} at *cursor. */
static int read_reference(const Level *level, const char **cursor, bool is_path, char **ret,
                          Error *err)
{
    const char *start = *cursor + strlen("${");
    size_t length = strspn(start, NAME_LETTERS);

    if (length == 0 || start[length] != '}') {
        error_fill(err, EINVAL, "'${' is not followed by a variable's name and '}'");
        return error_mend(err, "write ${NAME} for a variable, or $${ for the two characters");
    }

    AUTO_FREE char *name = xstrndup(start, length);
    bool is_kept = level->keeps_references && !text_equal(name, "HOME");
    const char *value = is_kept ? name : getenv(name);

    /* An empty variable would turn ${PROJECT}/etc into /etc. */
    if (!value || (is_path && !*value)) {
        error_fill(err, EXPAND_UNSET, "the variable %s is %s", name, value ? "empty" : "not set");
        return error_mend(err, "set it where mcpcage is started, such as in the client's \"env\"");
    }
    *cursor = start + length + 1;
    *ret = is_kept ? reference_to(name) : xstrdup(value);
    return 0;
}

static int expand_text(const Level *level, const char *text, const char *home, bool is_path,
                       char **ret, Error *err)
{
    AUTO_STRLIST StrList pieces = {0};
    size_t size = 0;

    if (starts_at_home(text)) {
        strlist_add(&pieces, home);
        text++;
    }
    while (*text) {
        AUTO_FREE char *value = NULL;
        const char *piece = text;
        size_t length = 1 + strcspn(text + 1, "$");

        if (text_starts_with(text, "$${")) {
            piece = "${";
            length = strlen(piece);
            text += strlen("$${");
        } else if (text_starts_with(text, "${")) {
            if (read_reference(level, &text, is_path, &value, err) < 0)
                return -1;
            piece = value;
            length = strlen(piece);
        } else {
            text += length;
        }
        size += length;
        if (size > VALUE_MAX_BYTES)
            return error_set(err, E2BIG, "the value is longer than %d bytes", VALUE_MAX_BYTES);
        strlist_take(&pieces, xstrndup(piece, length));
    }
    *ret = strlist_join(&pieces, "");
    return 0;
}

int expand_value(const Level *level, const char *text, const char *home, char **ret, Error *err)
{
    return expand_text(level, text, home, false, ret, err);
}

/* Refuses what only a shell would expand. Taken as a relative path, it would hide nothing. */
static int expand_path_text(const Level *level, const char *text, const char *home, char **ret,
                            Error *err)
{
    bool in_file = level->source == SOURCE_FILE;

    if (!*text)
        return error_set(err, EINVAL, "the path is empty");
    if (text[0] == '~' && !starts_at_home(text)) {
        error_fill(err, EINVAL, "'%.200s': only ~ and ~/ stand for a home folder", text);
        return error_mend(err, "write the whole path, or ./%.200s for a file of that name", text);
    }
    if (text[0] == '$' && (isalpha((unsigned char)text[1]) || (!in_file && text[1] == '{'))) {
        error_fill(err, EINVAL, "'%.200s' starts with a variable that nothing expands", text);
        return error_mend(err, "write %s, or ./%.200s for a file of that name",
                          in_file ? "it as ${NAME}" : "the path itself or ~/...", text);
    }
    if (in_file)
        return expand_text(level, text, home, true, ret, err);
    *ret = starts_at_home(text) ? xasprintf("%s%s", home, text + 1) : xstrdup(text);
    return 0;
}

static int refuse_dot_dot(const char *text, Error *err)
{
    error_fill(err, EINVAL, "the path '%.200s' holds '..'", text);
    return error_mend(err, "write the path that it leads to");
}

/* A flag or a variable can hold the mark's byte too, as part of a file's name. */
static bool starts_with_reference(const Level *level, const char *path)
{
    return level->keeps_references && path[0] == REFERENCE_START;
}

int expand_path(const Level *level, const Option *option, const char *text, const char *home,
                char **ret, Error *err)
{
    bool in_file = level->source == SOURCE_FILE;
    AUTO_FREE char *expanded = NULL;

    if (expand_path_text(level, text, home, &expanded, err) < 0)
        return -1;
    if (strlen(expanded) >= PATH_MAX)
        return error_set(err, ENAMETOOLONG, "the path is longer than %d bytes", PATH_MAX - 1);

    AUTO_FREE char *tidy = path_tidy(expanded);
    const char *rest = tidy;
    AUTO_FREE char *start = NULL;

    if (starts_with_reference(level, tidy) && !path_has_dot_dot(tidy)) {
        *ret = TAKE_PTR(tidy);
        return 0;
    }
    if (tidy[0] == '/')
        start = xstrdup("/");
    else
        start = level->folder ? xstrdup(level->folder) : getcwd(NULL, 0);
    if (!start)
        return error_errno(err, "cannot find the working folder, where '%.200s' starts", text);
    /* `start` holds no links, so stepping out of it by text goes where the kernel would. */
    while ((!in_file || !(option->traits & OPTION_GRANT)) && path_is_within(rest, "..")) {
        char *parent = path_parent(start);

        free(start);
        start = parent;
        rest = path_below(rest, "..");
    }
    if (path_has_dot_dot(rest))
        return refuse_dot_dot(text, err);
    *ret = path_absolute(start, rest);
    return 0;
}

int expand_target(const Level *level, const char *text, const char *home, char **ret, Error *err)
{
    AUTO_FREE char *expanded = NULL;

    if (expand_path_text(level, text, home, &expanded, err) < 0)
        return -1;
    if (path_has_dot_dot(expanded))
        return refuse_dot_dot(text, err);
    if (expanded[0] != '/' && !starts_with_reference(level, expanded)) {
        error_fill(err, EINVAL, "the target '%.200s' is not an absolute path", text);
        return error_mend(err, "write where the server should see it, such as /%.200s", text);
    }
    *ret = path_tidy(expanded);
    return 0;
}

int expand_command(const Level *level, const char *text, const char *home, char **ret, Error *err)
{
    AUTO_FREE char *expanded = NULL;

    if (expand_path_text(level, text, home, &expanded, err) < 0)
        return -1;
    *ret = strchr(expanded, '/') ? path_absolute(level->folder, expanded) : TAKE_PTR(expanded);
    return 0;
}
