/* uv reads its own files. This finds them, what they refer to, and what in them is secret. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "packages/settings.h"
#include "policy/spec.h"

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

/* A comment may hold an old token, or an address that is not in use. */
static void drop_comment(char *line)
{
    char quote = '\0';

    for (; *line && (quote || *line != '#'); line++)
        if (*line == quote || (!quote && strchr("\"'", *line)))
            quote = (char)(quote ? '\0' : *line);
    *line = '\0';
}

/* Gives the file's text without credentials, or NULL. */
static char *gather_toml(const Gatherer *gatherer, const char *path)
{
    Settings *settings = gatherer->settings;
    AUTO_FREE char *text = path ? gather_text(gatherer, path) : NULL;
    AUTO_STRLIST StrList lines = {0};
    size_t secrets_before = settings->secrets.count;
    bool is_about_index = false; /* Other paths, such as the cache's, are not for a build. */

    if (!text)
        return NULL;
    strlist_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *line = lines.items[i];

        drop_comment(line);
        if (strchr(line, '='))
            is_about_index = strstr(line, "url") || strstr(line, "find-links");
        if (is_about_index)
            gather_local_paths(gatherer, line);
    }

    AUTO_FREE char *plain = strlist_join(&lines, "\n");

    gather_addresses(gatherer, plain, true);
    gather_note_exposure(gatherer, path, secrets_before);
    settings->must_build |= strstr(plain, "no-binary-package") != NULL;
    return without_credentials(plain);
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

    gather_file(gatherer, logins);
    gather_netrc(gatherer);
    texts->of_system = gather_toml(gatherer, system);
    if (named && *named)
        texts->named = gather_toml(gatherer, named);
    else
        texts->of_user = gather_toml(gatherer, users);
    if (named && *named && !texts->named)
        strlist_addf(&gatherer->settings->obstacles,
                     "UV_CONFIG_FILE names %s, which cannot be read", named);
}
