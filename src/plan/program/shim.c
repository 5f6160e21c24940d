#include "plan/program/shim.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/places.h"
#include "plan/system.h"

typedef enum {
    MANAGER_NONE,
    MANAGER_PYENV, /* And rbenv and nodenv, which it is a copy of. */
    MANAGER_ASDF,
    MANAGER_MISE,
    MANAGER_VOLTA,
} Manager;

static Manager manager_of(const char *path)
{
    AUTO_FREE char *folder = path_parent(path);
    AUTO_FREE char *root = path_parent(folder);
    char link[256] = "";

    if (system_covers(path) && !text_equal(path_name(folder), "shims"))
        return MANAGER_NONE;
    if (readlink(path, link, sizeof link - 1) > 0 && text_equal(path_name(link), "volta-shim"))
        return MANAGER_VOLTA;
    if (!text_equal(path_name(folder), "shims") || access(path, F_OK) < 0)
        return MANAGER_NONE;
    if (place_has(root, "installs"))
        return *link ? MANAGER_MISE : MANAGER_ASDF;
    return place_has(root, "versions") ? MANAGER_PYENV : MANAGER_NONE;
}

bool shim_is_at(const char *path)
{
    return manager_of(path) != MANAGER_NONE;
}

char *shim_behind_links(const Found *program)
{
    const Links *links = &program->path.links;

    for (size_t i = 0; links->count > 0 && i <= links->count; i++) {
        const char *path = i < links->count ? links->items[i].path : program->path.real;

        if (shim_is_at(path))
            return xstrdup(path);
    }
    return NULL;
}

bool shim_word_is_safe(const char *word)
{
    return *word && word[0] != '.' && !strpbrk(word, "/*?[\\");
}

static int try_tool(const ShimQuery *query, const Found *settings, const char *folder)
{
    AUTO_FREE char *path = path_join(folder, query->name);
    Found both = {0};
    struct stat status;

    if (query->ret->named || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    for (size_t i = 0; query->from && i < query->from->areas.count; i++)
        strlist_add(&both.areas, query->from->areas.items[i]);
    for (size_t i = 0; settings && i < settings->areas.count; i++)
        strlist_add(&both.areas, settings->areas.items[i]);

    int result = finder_reach(query->finder, &both, path, query->ret, query->err);

    found_clear(&both);
    return result;
}

int shim_try_install(const ShimQuery *query, const Found *settings, const char *install)
{
    AUTO_STRLIST StrList folders = {0};

    /* Some plugins leave a tool at the top, or in the folder that its archive unpacked to. */
    strlist_take(&folders, path_join(install, "bin"));
    strlist_add(&folders, install);
    place_list(install, "*-*", DT_DIR, &folders);
    for (size_t i = 0; i < folders.count; i++)
        if (try_tool(query, settings, folders.items[i]) < 0)
            return -1;
    return 0;
}

int shim_try_version(const ShimQuery *query, const Found *settings, const char *folder,
                     const char *version)
{
    AUTO_FREE char *exact = path_join(folder, version);
    AUTO_FREE char *pattern =
        text_equal(version, "latest") ? xstrdup("[0-9]*") : xasprintf("%s.[0-9]*", version);
    AUTO_STRLIST StrList installs = {0};

    if (!shim_word_is_safe(version))
        return 0;
    if (access(exact, F_OK) == 0)
        return shim_try_install(query, settings, exact);
    place_list(folder, pattern, DT_DIR, &installs);
    return installs.count ? shim_try_install(query, settings, installs.items[installs.count - 1])
                          : 0;
}

int shim_not_installed(const ShimQuery *query, const char *version, const char *source)
{
    error_set(query->err, ENOENT, "%s chooses version %s for '%s', which %s does not have", source,
              version, query->name, query->root);
    return error_mend(query->err,
                      "install that version, or give the full path of the real program");
}

/* Adds the versions that pyenv would try, and sets `settings` if they come from a file. */
static void read_pyenv_versions(const ShimQuery *query, Found *settings, StrList *versions)
{
    const char *manager = path_name(query->root);
    bool ruby = strstr(manager, "rbenv");
    bool node = strstr(manager, "nodenv");
    const char *chosen = getenv(ruby ? "RBENV_VERSION" : node ? "NODENV_VERSION" : "PYENV_VERSION");
    const char *local = ruby ? ".ruby-version" : node ? ".node-version" : ".python-version";
    AUTO_FREE char *folder = xstrdup(query->finder->query->cwd);
    AUTO_STRLIST StrList lines = {0};

    if (chosen && *chosen) {
        strlist_split(versions, chosen, ":");
        return;
    }
    while (!place_has(folder, local) && place_go_up(&folder))
        continue;

    AUTO_FREE char *path =
        place_has(folder, local) ? path_join(folder, local) : path_join(query->root, "version");
    AUTO_FREE char *text = finder_read(query->finder, NULL, path, settings);

    strlist_split(&lines, text ? text : "", "\r\n");
    for (size_t i = 0; i < lines.count && versions->count < SHIM_MAX_VERSIONS; i++) {
        lines.items[i][strcspn(lines.items[i], "#")] = '\0';
        strlist_split(versions, lines.items[i], " \t:");
    }
}

static int resolve_pyenv(const ShimQuery *query)
{
    AUTO_FREE char *folder = path_join(query->root, "versions");
    AUTO_FOUND Found settings = {0};
    AUTO_STRLIST StrList versions = {0};

    read_pyenv_versions(query, &settings, &versions);
    for (size_t i = 0; i < versions.count && i < SHIM_MAX_VERSIONS && !query->ret->named; i++) {
        if (text_equal(versions.items[i], "system"))
            return 0;
        if (shim_try_version(query, &settings, folder, versions.items[i]) < 0)
            return -1;
    }
    /* As in pyenv, an installed version that lacks the tool leaves it to the system. */
    if (query->ret->named || versions.count == 0 ||
        (shim_word_is_safe(versions.items[0]) && place_has(folder, versions.items[0])))
        return 0;
    return shim_not_installed(query, shim_word_is_safe(versions.items[0]) ? versions.items[0] : "?",
                              settings.named ? settings.named : "the environment");
}

int shim_resolve(Finder *finder, const Found *from, const char *path, Found *ret, Error *err)
{
    AUTO_FREE char *folder = path_parent(path);
    AUTO_FREE char *root = path_parent(folder);
    const ShimQuery query = {finder, from, root, path_name(path), ret, err};

    switch (manager_of(path)) {
    case MANAGER_PYENV:
        return resolve_pyenv(&query);
    case MANAGER_ASDF:
        return shim_resolve_tool_versions(&query, false);
    case MANAGER_MISE:
        return shim_resolve_tool_versions(&query, true);
    case MANAGER_VOLTA:
        return shim_resolve_volta(&query);
    case MANAGER_NONE:
        break;
    }
    return 0;
}
