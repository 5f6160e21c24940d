#include "clients/site.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define WORKSPACE "${workspaceFolder}"

enum {
    PLACEHOLDER_MAX_BYTES = 4096,
    EXPANDED_MAX_BYTES = 128 * 1024,
};

size_t placeholder_length(const Client *client, const char *text)
{
    unsigned forms = client->expands;

    if (forms & EXPANDS_BARE && text[0] == '$' &&
        (isalpha((unsigned char)text[1]) || text[1] == '_'))
        return 1 + strspn(text + 1, NAME_LETTERS);
    if (!(forms & (EXPANDS_BRACED | EXPANDS_EDITOR) && text_starts_with(text, "${")) &&
        !(forms & EXPANDS_ENV && text_starts_with(text, "${env:")) &&
        !(forms & EXPANDS_NO_DOLLAR &&
          (text_starts_with(text, "{env:") || text_starts_with(text, "{file:"))))
        return 0;

    size_t searched = strnlen(text, PLACEHOLDER_MAX_BYTES);
    const char *end = memchr(text, '}', searched);

    /* A client has no such bound, so one that is too long must not pass for plain text. */
    return end ? (size_t)(end + 1 - text) : text[searched] ? searched : 0;
}

bool has_placeholder(const Client *client, const char *text)
{
    for (; *text; text++)
        if (placeholder_length(client, text))
            return true;
    return false;
}

static char *variable_value(const char *reference)
{
    const char *fallback = strstr(reference, ":-");
    AUTO_FREE char *name = xstrndup(reference, strcspn(reference, ":}"));
    const char *value = getenv(name);

    if (value && *value)
        return xstrdup(value);
    return fallback ? xstrndup(fallback + 2, strcspn(fallback + 2, "}")) : NULL;
}

static char *placeholder_value(const Site *site, const char *placeholder)
{
    const char *inner = placeholder + strspn(placeholder, "${");
    const char *value = NULL;

    if (strlen(placeholder) >= PLACEHOLDER_MAX_BYTES)
        return NULL;
    if (text_starts_with(inner, "env:"))
        return variable_value(inner + strlen("env:"));
    if (site->location->client->expands & EXPANDS_BRACED)
        return variable_value(inner);
    if (text_equal(placeholder, WORKSPACE))
        value = site->workspace;
    else if (text_equal(inner, "workspaceFolderBasename}") && site->workspace)
        value = path_name(site->workspace);
    else if (text_equal(inner, "userHome}"))
        value = site->home;
    else if (text_equal(inner, "pathSeparator}") || text_equal(inner, "/}"))
        value = "/";
    return value ? xstrdup(value) : NULL;
}

char *site_expand(const Site *site, const char *text)
{
    AUTO_STRLIST StrList pieces = {0};
    size_t size = 0;

    while (*text) {
        size_t length = placeholder_length(site->location->client, text);
        AUTO_FREE char *written = xstrndup(text, length ?: 1 + strcspn(text + 1, "${"));
        AUTO_FREE char *piece = length ? placeholder_value(site, written) : xstrdup(written);

        size += piece ? strlen(piece) : 0;
        if (!piece || size > EXPANDED_MAX_BYTES)
            return NULL;
        strlist_take(&pieces, TAKE_PTR(piece));
        text += strlen(written);
    }
    return strlist_join(&pieces, "");
}

bool site_text_may_vary(const Site *site, const char *text)
{
    const Client *client = site->location->client;
    bool starts_there = client->expands & EXPANDS_EDITOR && text_starts_with(text, WORKSPACE);

    return has_placeholder(client, text + (starts_there ? strlen(WORKSPACE) : 0));
}

bool site_name_may_vary(const Site *site, const char *text)
{
    const char *slash = strrchr(text, '/');

    return has_placeholder(site->location->client, slash ?: text) || (slash && strchr(slash, '}'));
}

static char *path_from(const Site *site, const char *start, const char *text)
{
    AUTO_FREE char *path = site_expand(site, text);

    if (!path || !*path)
        return NULL;
    if (path_is_within(path, "~"))
        return path_absolute(site->home, path + 1 + strspn(path + 1, "/"));
    return *path == '/' || start ? path_absolute(start ?: "/", path) : NULL;
}

char *site_path(const Site *site, const char *text)
{
    return path_from(site, site->cwd, text);
}

bool site_path_is_relative(const Site *site, const char *text)
{
    AUTO_FREE char *path = site_expand(site, text);

    if (!path)
        return *text != '/' && *text != '~' && !placeholder_length(site->location->client, text);
    return *path != '/' && !path_is_within(path, "~");
}

bool site_starts_elsewhere(const Site *site)
{
    AUTO_FREE char *real = site->cwd ? realpath(site->cwd, NULL) : NULL;

    return site->entry->cwd && !(real && site->workspace && text_equal(real, site->workspace));
}

bool site_project_holds(const Site *site, const char *real)
{
    return site->location->project && path_is_within(real, site->location->project);
}

Site site_make(const Location *location, const Entry *entry, const char *home, bool trusts_projects)
{
    Site site = {
        .location = location,
        .entry = entry,
        .home = home,
        .workspace = location->project
                         ?: entry->scope && *entry->scope == '/' ? entry->scope
                                                                 : NULL,
        .is_trusted = !location->project || trusts_projects,
    };

    if (entry->cwd)
        site.cwd = path_from(&site, site.workspace, entry->cwd);
    else if (site.workspace)
        site.cwd = xstrdup(site.workspace);
    return site;
}

void site_clear(Site *site)
{
    free(TAKE_PTR(site->cwd));
}
