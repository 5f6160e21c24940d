#include "plan/program/python.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/binary.h"
#include "plan/program/executable.h"
#include "plan/program/install.h"
#include "plan/program/language.h"
#include "plan/program/places.h"

enum {
    MAX_PATH_FILES = 128,
    MAX_PATHS_IN_FILE = 64,
};

static bool provides(const char *path, const char *module)
{
    AUTO_FREE char *file = xasprintf("%s.py", module);

    return text_equal(path_name(path), module) || text_equal(path_name(path), file) ||
           place_has(path, module) || place_has(path, file);
}

/* A package writes these paths itself, and so could name anything. Only sources in a Python project
 * count, or more packages. `module`, unless it is NULL, must be among them. */
static void show_editable(Finder *finder, const Found *from, const char *path, const char *module)
{
    AUTO_FOUND Found found = {0};

    if ((module && !provides(path, module)) || !finder_try(finder, from, path, &found))
        return;

    const char *real = found.path.real;
    bool is_packages = found_is_folder(&found) && text_equal(path_name(real), "site-packages");
    AUTO_FREE char *folder = found_is_folder(&found) ? xstrdup(real) : path_parent(real);
    AUTO_FREE char *marker =
        place_find_marker(finder->query, folder, language_markers(LANGUAGE_PYTHON));

    if (finder_shows(finder, real) || is_packages ||
        (marker && (found_is_folder(&found) || language_has_source(LANGUAGE_PYTHON, real))))
        finder_show(finder, &found, is_packages ? "its packages" : "an editable install",
                    !is_packages);
    else
        finder_leave_out(finder, real, "a package names it and it is in no Python project");
}

/* A .pth file has a path on each line that is not code. */
static void read_path_lines(const char *text, const char *site, StrList *paths)
{
    AUTO_STRLIST StrList lines = {0};

    strlist_split(&lines, text, "\r\n");
    for (size_t i = 0; i < lines.count; i++)
        if (lines.items[i][0] != '#' && !text_starts_with(lines.items[i], "import "))
            strlist_take(paths, path_absolute(site, lines.items[i]));
}

/* setuptools writes a finder with the line MAPPING = {'package': '/its/folder', 'module': '/its'}.
 */
static void read_mapping(const char *text, StrList *paths)
{
    const char *start = strstr(text, "\nMAPPING");
    AUTO_FREE char *line = start ? xstrndup(start + 1, strcspn(start + 1, "\n")) : xstrdup("");
    AUTO_STRLIST StrList pieces = {0};

    strlist_split(&pieces, line, "'");
    for (size_t i = 0; i < pieces.count && i < MAX_PATHS_IN_FILE; i++) {
        if (pieces.items[i][0] != '/')
            continue;
        strlist_add(paths, pieces.items[i]);
        strlist_addf(paths, "%s.py", pieces.items[i]);
    }
}

static void show_editables(Finder *finder, const Found *from, const char *site, const char *module)
{
    AUTO_STRLIST StrList files = {0};

    place_list(site, "*.pth", DT_UNKNOWN, &files);
    if (files.count > 0)
        place_list(site, "__editable__*_finder.py", DT_UNKNOWN, &files);
    for (size_t i = 0; i < files.count && i < MAX_PATH_FILES; i++) {
        AUTO_FOUND Found file = {0};
        AUTO_FREE char *text = finder_read(finder, from, files.items[i], &file);
        AUTO_STRLIST StrList paths = {0};

        if (text && text_ends_with(files.items[i], ".pth"))
            read_path_lines(text, site, &paths);
        else if (text)
            read_mapping(text, &paths);
        for (size_t j = 0; j < paths.count && j < MAX_PATHS_IN_FILE; j++)
            show_editable(finder, &file, paths.items[j], module);
    }
}

static void list_sites(const char *prefix, const char *version, StrList *sites)
{
    AUTO_FREE char *lib = path_join(prefix, "lib");
    AUTO_STRLIST StrList versions = {0};

    place_list(lib, version, DT_DIR, &versions);
    for (size_t i = 0; i < versions.count && i < MAX_PATHS_IN_FILE; i++)
        strlist_take(sites, path_join(versions.items[i], "site-packages"));
}

static char *config_value(const char *text, const char *key)
{
    AUTO_STRLIST StrList lines = {0};

    strlist_split(&lines, text, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];

        if (text_starts_with(line, key) && strspn(line + strlen(key), " =") > 0)
            return xstrdup(line + strlen(key) + strspn(line + strlen(key), " ="));
    }
    return NULL;
}

static void show_base(Finder *finder, const Found *config, const char *text)
{
    AUTO_FREE char *home = config_value(text, "home");
    AUTO_FOUND Found base = {0};

    if (!home || home[0] != '/' || !finder_try(finder, config, home, &base))
        return;
    if (install_show_runtime(finder, &base))
        finder_show(finder, &base, "its runtime", false);
    else if (!place_is_shared(finder->query, base.path.real))
        finder_leave_out(finder, base.path.real, "pyvenv.cfg names it and it is no Python install");
}

static bool show_environment_at(Finder *finder, const Found *from, const char *folder)
{
    AUTO_FREE char *config_path = path_join(folder, "pyvenv.cfg");
    AUTO_FOUND Found config = {0};
    AUTO_FOUND Found environment = {0};
    AUTO_STRLIST StrList sites = {0};

    if (access(config_path, F_OK) < 0)
        return false;
    if (!finder_first_visit(finder, "environment", folder))
        return true;

    AUTO_FREE char *text = finder_read(finder, from, config_path, &config);

    if (!text || !finder_try(finder, &config, folder, &environment))
        return true;
    install_show_prefix(finder, &environment, "its virtual environment");
    show_base(finder, &config, text);
    list_sites(environment.path.real, "py*", &sites);
    for (size_t i = 0; i < sites.count; i++)
        show_editables(finder, &environment, sites.items[i], NULL);
    return true;
}

/* The prefix of PREFIX/bin/NAME, or NULL. */
static char *prefix_of(const char *program)
{
    AUTO_FREE char *folder = path_parent(program);

    return text_equal(path_name(folder), "bin") ? path_parent(folder) : NULL;
}

/* The first prefix with a pyvenv.cfg on the way to a program, or NULL. */
static char *environment_of(const Found *program)
{
    const Links *links = &program->path.links;

    for (size_t i = 0; i <= links->count; i++) {
        const char *path = i < links->count ? links->items[i].path : program->path.real;
        AUTO_FREE char *prefix = place_is_distribution(path) ? NULL : prefix_of(path);

        if (prefix && place_has(prefix, "pyvenv.cfg"))
            return TAKE_PTR(prefix);
    }
    return NULL;
}

bool python_is_in_environment(const Found *program)
{
    AUTO_FREE char *folder = environment_of(program);

    return folder != NULL;
}

bool python_show_environment(Finder *finder, const Found *program)
{
    AUTO_FREE char *folder = environment_of(program);

    if (!folder)
        return false;
    show_environment_at(finder, program, folder);
    install_show_runtime(finder, program);
    return true;
}

bool python_show_project_environment(Finder *finder, const Found *project)
{
    static const char *const known[] = {".venv/bin/python", "venv/bin/python"};

    for (size_t i = 0; i < ARRAY_LEN(known); i++) {
        AUTO_FREE char *python = path_join(project->path.real, known[i]);

        if (access(python, F_OK) == 0) {
            executable_show_optional(finder, project, python);
            return true;
        }
    }
    return false;
}

void python_show_packages(Finder *finder, const Found *interpreter)
{
    AUTO_FREE char *environment = environment_of(interpreter);
    AUTO_FREE char *prefix = prefix_of(interpreter->path.real);
    AUTO_FREE char *user = path_join(finder->query->home, ".local");
    const char *version = path_name(interpreter->path.real); /* As in python3.12. */
    AUTO_STRLIST StrList sites = {0};

    if (environment || !text_starts_with(version, "python3.") || strpbrk(version, "*?["))
        return;

    AUTO_FREE char *user_lib = xasprintf("%s/lib/%s", user, version);
    AUTO_FREE char *user_site = path_join(user_lib, "site-packages");

    /* A Python that is installed in ~/.local has its standard library there too. */
    finder_show_path(finder, NULL, prefix && text_equal(prefix, user) ? user_lib : user_site,
                     "the packages that pip installed for you");
    if (!finder->module)
        return;
    strlist_add(&sites, user_site);
    if (prefix && text_equal(prefix, "/usr"))
        strlist_addf(&sites, "/usr/local/lib/%s/dist-packages", version);
    if (prefix)
        list_sites(text_equal(prefix, "/usr") ? "/usr/local" : prefix, version, &sites);
    /* Many programs share these folders, so their other editable installs stay out of view. */
    for (size_t i = 0; i < sites.count; i++)
        show_editables(finder, NULL, sites.items[i], finder->module);
}

void python_note_entry_script(Finder *finder, const Found *script)
{
    FileHead head;

    if (finder->module || script->areas.count > 0 || !file_head_read(script, &head) ||
        !strstr(head.bytes, "sys.exit("))
        return;

    const char *line = strstr(head.bytes, "\nfrom ");

    if (line) {
        line += strlen("\nfrom ");
        if (strcspn(line, ". /\n") > 0)
            finder->module = xstrndup(line, strcspn(line, ". /\n"));
    }
}
