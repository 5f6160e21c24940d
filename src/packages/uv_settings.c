/* uv reads its own files. This finds them, what they refer to, and what in them is secret. */
#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "packages/settings.h"
#include "plan/system.h"
#include "policy/spec.h"
#include "policy/syntax/toml.h"

enum {
    MAX_LIST_BYTES = 64 << 20
};

static void gather_netrc(const Gatherer *gatherer)
{
    AUTO_FREE char *usual = path_join(gatherer->request->policy->home, ".netrc");
    AUTO_FREE char *text = gather_text(gatherer, gather_lookup(gatherer, "NETRC") ?: usual);
    AUTO_STRLIST StrList words = {0};

    strlist_split(&words, text ?: "", " \t\r\n");
    for (size_t i = 1; i < words.count; i++)
        if (text_equal(words.items[i - 1], "password"))
            gather_secret(gatherer, words.items[i]);
}

/* uv also takes a list in UTF-16. Its addresses are ASCII. */
static char *read_list(const char *path)
{
    char *text = NULL;
    size_t size = 0;
    size_t kept = 0;
    Error ignored; /* It may be a folder. */

    if (file_read(AT_FDCWD, path, MAX_LIST_BYTES, &text, &size, &ignored) < 0)
        return xstrdup("");
    if (!text_starts_with(text, "\xff\xfe") && !text_starts_with(text, "\xfe\xff"))
        return text;
    for (size_t i = 0; i < size; i++)
        if (text[i])
            text[kept++] = text[i];
    text[kept] = '\0';
    return text;
}

/* The user of an ssh address is no secret. */
static bool holds_login(const char *text)
{
    for (const char *at = text; (at = strstr(at, "://"));) {
        bool is_ssh = at >= text + strlen("ssh") && text_starts_with(at - strlen("ssh"), "ssh");

        at += strlen("://");

        const char *sign = memrchr(at, '@', strcspn(at, "/ \t\r\n\""));
        size_t length = sign ? (size_t)(sign - at) : 0;
        AUTO_FREE char *secret = sign ? secret_of_login(at, length) : NULL;

        if (secret && (!is_ssh || memchr(at, ':', length)))
            return true;
    }
    return false;
}

/* Any sandbox sees the system folders, so a file there that holds a login must be hidden. */
static void gather_local_file(const Gatherer *gatherer, const char *path)
{
    Settings *settings = gatherer->settings;
    bool is_shown = system_covers(path);

    if (!is_shown && !gather_file(gatherer, path))
        return;

    AUTO_FREE char *text = read_list(path);

    if (holds_login(text)) {
        gather_addresses(gatherer, text, false);
        gather_private_file(gatherer, path);
        strlist_add_once(&settings->files_with_logins, path);
    } else if (!is_shown) {
        strlist_add_once(&settings->public_files, path);
    }
}

/* An index, a list of links or of constraints may be on this machine. */
static void gather_place(const Gatherer *gatherer, const char *place)
{
    static const char *const file_schemes[] = {"file://localhost/", "file:/"};

    for (size_t i = 0; i < ARRAY_LEN(file_schemes); i++) {
        if (text_starts_with(place, file_schemes[i])) {
            const char *escaped = place + strlen(file_schemes[i]) - 1;
            AUTO_FREE char *path = text_unescape(escaped, strlen(escaped), &(size_t){0});
            AUTO_FREE char *tidy = path_tidy(path);

            gather_local_file(gatherer, tidy);
            return;
        }
    }
    if (place[0] == '/')
        gather_local_file(gatherer, place);
    else if (place[0] && !strstr(place, "://"))
        gather_relative(gatherer, place);
}

/* NAME=PLACE, PLACE, or the name of an index of the user's files. */
static void gather_index(const Gatherer *gatherer, const char *index)
{
    size_t name = strcspn(index, "=:/");

    if (index[name] == '=')
        gather_place(gatherer, index + name + 1);
    else if (index[name] || access(index, F_OK) == 0)
        gather_place(gatherer, index);
}

void uv_gather_places(const Gatherer *gatherer, const char *name, const char *value)
{
    static const struct {
        const char *name, *separators;
        void (*gather)(const Gatherer *, const char *);
    } kinds[] = {
        {"--index", " ", gather_index},           {"UV_INDEX", " \t\n", gather_index},
        {"--default-index", "", gather_index},    {"UV_DEFAULT_INDEX", "", gather_index},
        {"--index-url", "", gather_place},        {"UV_INDEX_URL", "", gather_place},
        {"--extra-index-url", " ", gather_place}, {"UV_EXTRA_INDEX_URL", " ", gather_place},
        {"--find-links", ",", gather_place},      {"UV_FIND_LINKS", ",", gather_place},
        {"UV_CONSTRAINT", " ", gather_place},     {"UV_BUILD_CONSTRAINT", " ", gather_place},
        {"UV_OVERRIDE", " ", gather_place},       {"UV_EXCLUDE", " ", gather_place},
    };
    AUTO_STRLIST StrList places = {0};

    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (!text_equal(kinds[i].name, name))
            continue;
        strlist_split(&places, value, kinds[i].separators);
        for (size_t j = 0; j < places.count; j++)
            kinds[i].gather(gatherer, places.items[j]);
        /* A server's own links are no stand-in for the user's index. */
        if (places.count &&
            (strcasestr(name, "index") ||
             (strcasestr(name, "links") && !text_equal(gatherer->origin, FROM_SERVER))))
            gather_registry(gatherer);
        return;
    }
    /* Such as a Python, or a mirror of Pythons. */
    if (value[0] == '/' || text_starts_with(value, "file:") || text_starts_with(value, "./") ||
        text_starts_with(value, "../"))
        gather_place(gatherer, value);
}

static char *quoted(const char *text)
{
    AUTO_FREE char *bare = without_credentials(text);
    AUTO_JSON json_t *string = json_text(bare);
    AUTO_FREE char *line = json_line(string);

    return xstrndup(line, strlen(line) - 1);
}

/* Gives `value` as TOML on one line, without credentials. `key` is that of what holds it. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by TREE_MAX_DEPTH.
static char *gather_value(const Gatherer *gatherer, const char *key, const Value *value,
                          unsigned depth)
{
    static const char *const places[] = {"url", "index-url", "extra-index-url", "find-links", NULL};
    AUTO_STRLIST StrList parts = {0};

    if (value->kind == VALUE_WORD)
        return xstrdup(value->text);
    if (value->kind == VALUE_STRING) {
        gather_addresses(gatherer, value->text, true);
        if (text_is_one_of(key, places)) {
            gather_place(gatherer, value->text);
            gather_registry(gatherer);
        }
        return quoted(value->text);
    }
    for (size_t i = 0; depth < TREE_MAX_DEPTH && i < value->children.count; i++) {
        const Value *child = value->children.items[i];
        AUTO_FREE char *name = child->key ? quoted(child->key) : NULL;
        AUTO_FREE char *text = gather_value(gatherer, child->key ?: key, child, depth + 1);

        strlist_addf(&parts, "%s%s%s", name ?: "", name ? " = " : "", text);
    }

    AUTO_FREE char *inside = strlist_join(&parts, ", ");

    return xasprintf(value->kind == VALUE_LIST ? "[%s]" : "{%s}", inside);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by TREE_MAX_DEPTH.
static void gather_logins(const Gatherer *gatherer, const Value *value, unsigned depth)
{
    gather_addresses(gatherer, value->text ?: "", false);
    for (size_t i = 0; depth < TREE_MAX_DEPTH && i < value->children.count; i++)
        gather_logins(gatherer, value->children.items[i], depth + 1);
}

/* Adds to `lines` what a build may know of it. */
static void gather_setting(const Gatherer *gatherer, const Value *setting, StrList *lines)
{
    if (text_ends_with(setting->key, "-proxy") && setting->kind == VALUE_STRING &&
        strchr(setting->text, '@')) {
        gather_proxy(gatherer, setting->text);
    } else if (text_equal(setting->key, "pip")) { /* That is not for tools. */
        gather_logins(gatherer, setting, 0);
    } else {
        AUTO_FREE char *name = quoted(setting->key);
        AUTO_FREE char *text = gather_value(gatherer, setting->key, setting, 0);

        strlist_addf(lines, "%s = %s\n", name, text);
    }
    gatherer->settings->must_build |=
        text_equal(setting->key, "no-binary-package") && setting->children.count;
}

/* Gives the file's settings without credentials, or NULL. */
static char *gather_toml(const Gatherer *gatherer, const char *path)
{
    const Gatherer in_file = gatherer_for(gatherer, path);
    Settings *settings = gatherer->settings;
    AUTO_FREE char *text = path ? gather_text(gatherer, path) : NULL;
    AUTO_STRLIST StrList lines = {0};
    AUTO_TREE Tree tree = {0};
    size_t secrets_before = settings->secrets.count;
    Error fault;

    if (!text)
        return NULL;
    if (toml_parse(text, strlen(text), path, &tree, &fault) < 0)
        strlist_addf(&settings->faults, "uv's settings cannot be read: %s", fault.message);
    else
        for (size_t i = 0; i < tree.root->children.count; i++)
            gather_setting(&in_file, tree.root->children.items[i], &lines);
    gather_note_exposure(gatherer, path, secrets_before);
    return strlist_join(&lines, "");
}

static void hide_if_login(const Gatherer *gatherer, const char *path)
{
    AUTO_FREE char *text = read_list(path);

    if (strchr(text, '@'))
        gather_private_file(gatherer, path);
}

/* A file that uv is told to pass over may be broken, and may still hold a login. */
static char *gather_if_used(const Gatherer *gatherer, const char *path, bool is_used)
{
    if (path && !is_used)
        hide_if_login(gatherer, path);
    return is_used ? gather_toml(gatherer, path) : NULL;
}

/* uv takes the first that exists. */
static char *find_system_file(const Gatherer *gatherer)
{
    const char *chosen = getenv("XDG_CONFIG_DIRS");
    AUTO_STRLIST StrList folders = {0};

    if (chosen && *chosen)
        strlist_addf(&gatherer->settings->env, "XDG_CONFIG_DIRS=%s", chosen);
    strlist_split(&folders, chosen && *chosen ? chosen : "/etc/xdg", ":");
    strlist_add(&folders, "/etc");
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FREE char *path = path_join(folders.items[i], "uv/uv.toml");

        if (path[0] == '/' && access(path, F_OK) == 0)
            return TAKE_PTR(path);
    }
    return NULL;
}

void uv_gather_files(const Gatherer *gatherer, const char *config_folder)
{
    UvTexts *texts = &gatherer->settings->public_uv_toml;
    AUTO_FREE char *data = gather_user_folder(gatherer, "XDG_DATA_HOME", ".local/share");
    AUTO_FREE char *logins = path_join(data, "uv/credentials");
    AUTO_FREE char *system = find_system_file(gatherer);
    AUTO_FREE char *users = path_join(config_folder, "uv/uv.toml");
    const char *named = gather_lookup(gatherer, "UV_CONFIG_FILE");
    bool is_named = named && *named;
    bool searches = !is_named && !request_option(gatherer->request, "--no-config") &&
                    !settings_is_true(gather_lookup(gatherer, "UV_NO_CONFIG") ?: "");
    bool skips_system = settings_is_true(gather_lookup(gatherer, "UV_NO_SYSTEM_CONFIG") ?: "");

    gather_file(gatherer, logins);
    gather_netrc(gatherer);
    texts->of_system = gather_if_used(gatherer, system, searches);
    /* An older uv does not know that variable, so the file counts wherever it can be parsed. */
    if (skips_system && gatherer->settings->faults.count) {
        strlist_clear(&gatherer->settings->faults);
        hide_if_login(gatherer, system);
    }
    texts->of_user = gather_if_used(gatherer, users, searches);
    texts->named = gather_toml(gatherer, is_named ? named : NULL);
    if (is_named && !texts->named)
        strlist_addf(&gatherer->settings->obstacles,
                     "UV_CONFIG_FILE names %s, which cannot be read", named);
}
