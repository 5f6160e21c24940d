#include "plan/program/install.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/places.h"
#include "plan/system.h"

/* What a prefix's programs need in order to run. */
static const char *const PROGRAM_ENTRIES[] = {
    "bin",
    "lib",
    "lib64",
    "libexec",
    "share",
    "ssl",
    "conf",
    "pyvenv.cfg",
    "Cellar",
    "opt",
    "etc/ca-certificates",
    "etc/openssl@3",
    NULL,
};

/* The same for an application, whose `conf` and `ssl` may well hold its keys. */
static const char *const APPLICATION_ENTRIES[] = {"bin", "lib", "lib64", "libexec", "share", NULL};

/* Where `npm config --global` and `conda env config vars` keep tokens. */
static const char *const SETTINGS_FILES[] = {"etc/npmrc", "conda-meta/state", NULL};

/* What else installers put there. */
static const char *const OTHER_ENTRIES[] = {
    "include",
    "etc",
    "man",
    "sbin",
    "doc",
    "docs",
    "fonts",
    "jmods",
    "legal",
    "release",
    "conda-meta",
    "compiler_compat",
    "x86_64-conda-linux-gnu",
    "x86_64-conda_cos6-linux-gnu",
    "x86_64-conda_cos7-linux-gnu",
    "aarch64-conda-linux-gnu",
    "BUILD",
    "CACHEDIR.TAG",
    "CHANGELOG.md",
    "LICENSE",
    "NOTICE",
    "README.md",
    ".gitignore",
    ".lock",
    ".npm",
    "pipx_metadata.json",
    "uv-receipt.toml",
    NULL,
};

static bool is_program_entry(const char *rest)
{
    for (const char *const *entry = PROGRAM_ENTRIES; *entry; entry++)
        if (path_is_within(rest, *entry))
            return true;
    return false;
}

static bool has_python_library(const char *prefix)
{
    AUTO_FREE char *lib = path_join(prefix, "lib");
    AUTO_STRLIST StrList versions = {0};

    place_list(lib, "py*[0-9]*", DT_DIR, &versions);
    for (size_t i = 0; i < versions.count; i++)
        if (place_has(versions.items[i], "os.py"))
            return true;
    return false;
}

static bool is_runtime_prefix(const char *prefix)
{
    static const char *const layouts[][2] = {
        {"bin/node", "lib/node_modules"}, {"bin/node", "include/node"}, {"bin", "conda-meta"},
        {"bin/ruby", "lib/ruby"},         {"bin/java", "lib/modules"},  {"bin/java", "release"},
        {"bin/perl", "lib/site_perl"},    {"bin/php", "lib/php"},       {"bin/brew", "Cellar"},
    };

    if (!place_has(prefix, "bin"))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(layouts); i++)
        if (place_has(prefix, layouts[i][0]) && place_has(prefix, layouts[i][1]))
            return true;
    return has_python_library(prefix);
}

static char *runtime_around(const Finder *finder, const char *real, bool is_folder)
{
    const char *cellar = strstr(real, "/Cellar/"); /* Homebrew's packages need one another. */
    AUTO_FREE char *prefix =
        cellar && cellar != real ? xstrndup(real, (size_t)(cellar - real)) : xstrdup(real);

    do {
        const char *rest = path_below(real, prefix);

        if ((*rest ? is_program_entry(rest) : is_folder) && is_runtime_prefix(prefix) &&
            !place_is_shared(finder->query, prefix))
            return TAKE_PTR(prefix);
    } while (place_go_up(&prefix));
    return NULL;
}

/* With a grant of only its bin or lib, a server could make any folder look like a runtime. */
static bool has_planted_layout(const Finder *finder, const char *prefix)
{
    AUTO_FREE char *bin = path_join(prefix, "bin");
    AUTO_FREE char *lib = path_join(prefix, "lib");
    AUTO_FREE char *around_bin = territory_around(finder->query->territory, bin);
    AUTO_FREE char *around_lib = territory_around(finder->query->territory, lib);

    return around_bin || around_lib;
}

bool install_is_runtime(const Finder *finder, const Found *found)
{
    static const char *const one_file[] = {"node", "bun", "deno", "uv", "uvx", NULL};

    if (found_is_file(found) && (found->path.status.st_mode & S_IXUSR) &&
        text_is_one_of(path_name(found->path.real), one_file))
        return true;

    AUTO_FREE char *prefix = runtime_around(finder, found->path.real, found_is_folder(found));

    return prefix && !has_planted_layout(finder, prefix);
}

static bool holds_only_software(const char *prefix)
{
    AUTO_STRLIST StrList entries = {0};

    for (const char *const *file = SETTINGS_FILES; *file; file++)
        if (place_has(prefix, *file))
            return false;
    place_list(prefix, "*", DT_UNKNOWN, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = path_name(entries.items[i]);

        if (!text_is_one_of(name, PROGRAM_ENTRIES) && !text_is_one_of(name, OTHER_ENTRIES))
            return false;
    }
    return entries.count > 0;
}

/* An entry that is a link is followed only within the prefix, or to a folder of its own name. */
static void show_entry(Finder *finder, const Found *prefix, const char *entry, const char *reason)
{
    AUTO_FREE char *path = path_join(prefix->named, entry);
    AUTO_FOUND Found found = {0};

    if (!finder_try(finder, prefix, path, &found))
        return;
    if (text_is_one_of(path_name(found.path.real), PROGRAM_ENTRIES) ||
        path_is_within(found.path.real, prefix->path.real))
        finder_show(finder, &found, reason, false);
    else
        finder_leave_out(finder, found.path.real, "only a link makes it part of an install");
}

void install_show_prefix(Finder *finder, const Found *prefix, const char *reason)
{
    if (finder_shows(finder, prefix->path.real) ||
        (holds_only_software(prefix->path.real) &&
         !place_is_shared(finder->query, prefix->path.real))) {
        finder_show(finder, prefix, reason, false);
        return;
    }
    for (const char *const *entry = PROGRAM_ENTRIES; *entry; entry++)
        show_entry(finder, prefix, *entry, reason);
}

static void show_runtime_at(Finder *finder, const Found *from, const char *path)
{
    AUTO_FOUND Found prefix = {0};

    if (finder_first_visit(finder, "runtime", path) && finder_try(finder, from, path, &prefix))
        install_show_prefix(finder, &prefix, "its runtime");
}

/* An install may have its own packages, and only a link to the system's binary. */
static void show_runtimes_on_way(Finder *finder, const Found *found)
{
    for (size_t i = 0; i < found->path.links.count; i++) {
        const char *link = found->path.links.items[i].path;
        AUTO_FREE char *path = system_covers(link) ? NULL : runtime_around(finder, link, false);

        if (path)
            show_runtime_at(finder, found, path);
    }
}

bool install_show_runtime(Finder *finder, const Found *found)
{
    if (system_covers(found->path.real)) {
        show_runtimes_on_way(finder, found);
        return true;
    }

    AUTO_FREE char *path = runtime_around(finder, found->path.real, found_is_folder(found));

    if (!path)
        return false;
    if (text_equal(path, found->path.real))
        install_show_prefix(finder, found, "its runtime"); /* With the links on the way to it. */
    else
        show_runtime_at(finder, found, path);
    return true;
}

bool install_show_application(Finder *finder, const Found *file, bool is_command)
{
    const char *in_opt = path_below(file->path.real, "/opt");
    AUTO_FREE char *folder = path_parent(file->path.real);
    AUTO_FOUND Found prefix = {0};

    if (is_command && in_opt && strchr(in_opt, '/')) {
        AUTO_FREE char *package = xasprintf("/opt/%.*s", (int)strcspn(in_opt, "/"), in_opt);

        if (!place_is_shared(finder->query, package) &&
            finder_try(finder, file, package, &prefix)) {
            finder_show(finder, &prefix, "its install", true);
            return true;
        }
    }
    if (!text_equal(path_name(folder), "bin") || !place_go_up(&folder) ||
        place_is_shared(finder->query, folder))
        return false;

    bool has_more = false;

    for (const char *const *entry = APPLICATION_ENTRIES + 1; *entry; entry++)
        has_more = has_more || place_has(folder, *entry);
    if (!has_more || !finder_try(finder, file, folder, &prefix))
        return false;
    for (const char *const *entry = APPLICATION_ENTRIES; *entry; entry++)
        show_entry(finder, &prefix, *entry, "its install");
    return true;
}
