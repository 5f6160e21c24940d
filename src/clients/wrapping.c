#include "clients/wrapping.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

#define SELF "/proc/self/exe"
#define PROJECT_MARK "project"

enum {
    STEM_MAX_BYTES = 32,
    HASH_DIGITS = 6,
};

static bool is_made_by_wrap(const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *dash = dot ? strrchr(dot, '-') : NULL;
    const Client *client = NULL;
    Error ignored;

    if (!dash || strspn(dash + 1, "0123456789abcdef") != HASH_DIGITS || dash[1 + HASH_DIGITS])
        return false;

    AUTO_FREE char *mark = xstrndup(dot + 1, (size_t)(dash - dot - 1));

    return text_equal(mark, PROJECT_MARK) || client_by_id(mark, &client, &ignored) == 0;
}

Wrapping wrapping_read(const Entry *entry, const char *own_program)
{
    char **words = entry->words.items;
    size_t count = entry->words.count;
    Wrapping wrapping = {0};

    if (count < 2 || !text_equal(words[1], "run") ||
        (!text_equal(path_name(words[0]), "mcpcage") && !text_equal(words[0], own_program)))
        return wrapping;
    wrapping.is_wrapped = true;
    for (size_t i = 2; i + 1 < count && !wrapping.first; i++) {
        if (text_equal(words[i], "--"))
            wrapping.first = i + 1;
        else if (text_equal(words[i], "--name"))
            wrapping.is_by_wrap = is_made_by_wrap(words[i + 1]);
        else if (text_starts_with(words[i], "--name="))
            wrapping.is_by_wrap = is_made_by_wrap(words[i]);
    }
    wrapping.is_by_wrap &= wrapping.first > 0;
    return wrapping;
}

static uint32_t shorten(uint64_t hash)
{
    return (uint32_t)(hash ^ hash >> 24 ^ hash >> 48) & 0xffffff;
}

static char *stem_of(const char *name)
{
    const char *start = name;

    while (*start && !isalnum((unsigned char)*start))
        start++;

    AUTO_FREE char *stem = xstrndup(*start ? start : "server", STEM_MAX_BYTES);

    for (char *at = stem; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._", *at))
            *at = '-';
    if (text_equal(stem, name))
        return TAKE_PTR(stem);
    return xasprintf("%s-%06" PRIx32, stem, shorten(text_hash_word(TEXT_HASH_START, name)));
}

/* Nothing that a file says goes into the last hash, and projects have a mark of their own. So a
 * repository cannot choose an entry that gets the state and the logins of the user's server. */
char *wrapping_name(const Location *location, const Entry *entry)
{
    AUTO_FREE char *stem = stem_of(entry->name);
    uint64_t hash = text_hash_word(TEXT_HASH_START, location->path);

    if (entry->scope && !location->project)
        hash = text_hash_word(hash, entry->scope);
    return xasprintf("%s.%s-%06" PRIx32, stem,
                     location->project ? PROJECT_MARK : location->client->id, shorten(hash));
}

static bool is_self(const char *path)
{
    struct stat own;
    struct stat other;

    return stat(SELF, &own) == 0 && stat(path, &other) == 0 && own.st_dev == other.st_dev &&
           own.st_ino == other.st_ino;
}

/* The first program of that name on PATH, or NULL. */
static char *search_path(const char *name)
{
    AUTO_STRLIST StrList folders = {0};

    strlist_split(&folders, getenv("PATH") ?: "", ":");
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FREE char *path = path_join(folders.items[i], name);

        if (*path == '/' && access(path, X_OK) == 0)
            return path_tidy(path);
    }
    return NULL;
}

int own_program_find(char **ret, Error *err)
{
    AUTO_FREE char *on_path = search_path("mcpcage");
    char *program = on_path && is_self(on_path) ? TAKE_PTR(on_path) : realpath(SELF, NULL);

    if (!program)
        return error_errno(err, "cannot find mcpcage's own program in " SELF);
    *ret = program;
    return 0;
}

/* By name: a link may lead through /proc/self, and so to this program only for this process. */
bool own_program_is(const char *command)
{
    AUTO_FREE char *real = realpath(SELF, NULL);
    AUTO_FREE char *on_path = search_path("mcpcage");

    if (real && text_equal(command, real))
        return true;
    return on_path && is_self(on_path) &&
           (text_equal(command, on_path) || text_equal(command, "mcpcage"));
}
