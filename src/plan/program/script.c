#include "plan/program/script.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/executable.h"
#include "plan/program/install.h"
#include "plan/program/node.h"
#include "plan/program/places.h"
#include "plan/program/python.h"
#include "plan/system.h"

enum {
    MAX_SIBLINGS = 32
};

static char *find_marker(Finder *finder, const char *start, Language language, Found *passed)
{
    AUTO_FREE char *path = place_find_marker(finder->query, start, language_markers(language));

    if (!path || !node_is_build_stub(finder, path, passed))
        return TAKE_PTR(path);

    AUTO_FREE char *folder = path_parent(path);
    AUTO_FREE char *parent = path_parent(folder);

    return place_find_marker(finder->query, parent, language_markers(language)) ?: TAKE_PTR(path);
}

bool script_show_project(Finder *finder, const Found *from, const char *start, Language language,
                         Found *ret)
{
    AUTO_FOUND Found passed = {0};
    AUTO_FREE char *marker_path = find_marker(finder, start, language, &passed);
    AUTO_FOUND Found marker = {0};

    if (!marker_path || !finder_try(finder, &passed, marker_path, &marker))
        return false;

    AUTO_FREE char *folder = path_parent(marker_path);

    /* A server can widen a project by removing a marker, as well as by adding one. */
    for (size_t i = 0; from && i < from->areas.count; i++)
        strlist_add_once(&marker.areas, from->areas.items[i]);
    if (!finder_try(finder, &marker, folder, ret))
        return false;
    finder_show(finder, ret, "its project", true);
    if (language == LANGUAGE_JAVASCRIPT || language == LANGUAGE_SHELL)
        node_show_modules(finder, ret);
    if (language == LANGUAGE_SHELL) {
        /* A wrapper script goes on to start the project's own runtime. */
        if (place_has(folder, "package.json"))
            executable_show_helper(finder, NULL, "node");
        python_show_project_environment(finder, ret);
    }
    return true;
}

static void list_sources(const char *folder, Language language, StrList *sources)
{
    AUTO_STRLIST StrList files = {0};
    AUTO_STRLIST StrList folders = {0};

    place_list(folder, "[!.]*", DT_REG, &files);
    for (size_t i = 0; i < files.count; i++)
        if (language_has_source(language, files.items[i]))
            strlist_add(sources, files.items[i]);
    if (language == LANGUAGE_PYTHON)
        place_list(folder, "[!.]*", DT_DIR, &folders);
    for (size_t i = 0; i < folders.count; i++)
        if (place_has(folders.items[i], "__init__.py"))
            strlist_add(sources, folders.items[i]);
}

static void show_siblings(Finder *finder, const Found *script, const char *folder,
                          Language language)
{
    AUTO_STRLIST StrList sources = {0};

    list_sources(folder, language, &sources);
    if (sources.count > MAX_SIBLINGS) {
        finder_leave_out(finder, folder, "it is not marked as a project and has many sources");
        return;
    }
    for (size_t i = 0; i < sources.count; i++) {
        AUTO_FOUND Found source = {0};

        if (!text_equal(sources.items[i], script->path.real) &&
            finder_try(finder, script, sources.items[i], &source))
            finder_show(finder, &source, "a source beside the script", found_is_folder(&source));
    }
}

/* Even in a folder that is too broad for a project, it tells Node how to read the script. */
static void show_manifest(Finder *finder, const Found *script, const char *folder)
{
    AUTO_FREE char *path = path_join(folder, "package.json");
    AUTO_FOUND Found manifest = {0};

    if (finder_try(finder, script, path, &manifest) && found_is_file(&manifest) &&
        text_equal(manifest.path.real, path))
        finder_show(finder, &manifest, "its package.json", false);
}

/* A .NET build is a folder of libraries and settings, marked by NAME.runtimeconfig.json. */
static bool show_dotnet_build(Finder *finder, const Found *script, const char *folder)
{
    const char *name = path_name(script->path.real);
    AUTO_FOUND Found build = {0};

    if (!text_ends_with(name, ".dll"))
        return false;

    AUTO_FREE char *marker =
        xasprintf("%.*s.runtimeconfig.json", (int)(strlen(name) - strlen(".dll")), name);

    if (!place_has(folder, marker) || !finder_try(finder, script, folder, &build))
        return false;
    finder_show(finder, &build, "its project", true);
    return true;
}

void script_show(Finder *finder, const Found *script, Language language, bool is_command)
{
    AUTO_FREE char *folder = path_parent(script->path.real);
    AUTO_FOUND Found project = {0};

    if (system_covers(folder) || python_show_environment(finder, script))
        return;
    if (install_show_runtime(finder, script) || node_show_package(finder, script))
        return;
    if (script_show_project(finder, script, folder, language, &project))
        return;
    if (language == LANGUAGE_JAVASCRIPT) {
        node_show_modules(finder, script);
        show_manifest(finder, script, folder);
    }
    if (is_command && install_show_application(finder, script, true))
        return;
    if (place_is_broad(finder->query, folder))
        return;
    if (language != LANGUAGE_DOTNET || !show_dotnet_build(finder, script, folder))
        show_siblings(finder, script, folder, language);
}
