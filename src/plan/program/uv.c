#include "plan/program/uv.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/executable.h"
#include "plan/program/install.h"
#include "plan/program/places.h"
#include "plan/program/python.h"
#include "plan/program/script.h"
#include "plan/program/search.h"

enum {
    MAX_PYTHONS = 6
};

static const char *const PROJECT_FILE[] = {"pyproject.toml", NULL};

static bool is_writable(const Finder *finder, const char *real)
{
    const StrList *writable = &finder->query->territory->writable;

    for (size_t i = 0; i < writable->count; i++)
        if (path_is_within(real, writable->items[i]))
            return true;
    return false;
}

/* Each Python is shown alone, so that uv can still add one of its own in the server's home. */
static bool show_managed_pythons(Finder *finder)
{
    AUTO_FREE char *data = place_from_variable(finder->query, "XDG_DATA_HOME", ".local/share");
    AUTO_FREE char *usual = path_join(finder->query->home, ".local/share/uv/python");
    const char *chosen = getenv("UV_PYTHON_INSTALL_DIR");
    AUTO_FREE char *folder =
        chosen && chosen[0] == '/' ? path_tidy(chosen) : path_join(data, "uv/python");
    AUTO_STRLIST StrList installs = {0};
    int shown = 0;

    place_list(folder, "*-linux-*", DT_DIR, &installs);
    for (size_t i = installs.count; i > 0 && shown < MAX_PYTHONS; i--) {
        AUTO_FOUND Found install = {0};

        if (finder_try(finder, NULL, installs.items[i - 1], &install))
            shown += install_show_runtime(finder, &install);
    }
    if (shown > 0 && !text_equal(folder, usual))
        strlist_addf(&finder->program.env, "UV_PYTHON_INSTALL_DIR=%s", folder);
    return shown > 0;
}

/* A read grant of the home covers uv's data folder, where even uvx writes. ~/.cache stays the
 * server's own. */
static void move_data_if_read_only(Finder *finder, bool has_pythons)
{
    const char *home = finder->query->home;
    AUTO_FREE char *data = path_join(home, ".local/share/uv");

    if (!finder_is_granted(finder, data) || is_writable(finder, data))
        return;
    strlist_addf(&finder->program.env, "UV_TOOL_DIR=%s/.cache/uv-tools", home);
    if (!has_pythons)
        strlist_addf(&finder->program.env, "UV_PYTHON_INSTALL_DIR=%s/.cache/uv-python", home);
}

/* An editor often starts its servers with some project's venv active. uv needs only its base. */
static void show_python_on_path(Finder *finder)
{
    AUTO_FOUND Found python = {0};
    AUTO_FOUND Found base = {0};
    Error ignored = {0};

    if (search_program(finder, NULL, "python3", &python, &ignored) < 0 ||
        !python_is_in_environment(&python)) {
        executable_show_helper(finder, NULL, "python3");
    } else if (finder_try(finder, &python, python.path.real, &base) &&
               !python_is_in_environment(&base)) {
        executable_show_optional(finder, &python, base.named);
        search_add_folder_of(finder, base.named);
    }
}

void uv_show_needs(Finder *finder, const Found *binary)
{
    AUTO_FREE char *folder = path_parent(binary->path.real);
    AUTO_FREE char *uv = path_join(folder, "uv");

    if (!finder_first_visit(finder, "uv", ""))
        return;
    if (!text_equal(uv, binary->path.real))
        executable_show_optional(finder, binary, uv);
    move_data_if_read_only(finder, show_managed_pythons(finder));
    show_python_on_path(finder);
}

/* The members of a workspace share the lock file and the environment at its top. */
static char *workspace_above(Finder *finder, const Found *project)
{
    AUTO_FREE char *parent = path_parent(project->path.real);
    AUTO_FREE char *path = place_find_marker(finder->query, parent, PROJECT_FILE);
    AUTO_FOUND Found file = {0};
    AUTO_FREE char *text = path && !place_has(project->path.real, "uv.lock")
                               ? finder_read(finder, NULL, path, &file)
                               : NULL;

    return text && strstr(text, "[tool.uv.workspace]") ? path_parent(path) : NULL;
}

static void run_without_writing(Finder *finder, const char *real, bool has_environment)
{
    if (has_environment) {
        strlist_add_once(&finder->program.env, "UV_NO_SYNC=1");
    } else if (place_has(real, "uv.lock")) {
        strlist_add_once(&finder->program.env, "UV_FROZEN=1");
        strlist_addf(&finder->program.env, "UV_PROJECT_ENVIRONMENT=%s/.cache/uv-venv-%016" PRIx64,
                     finder->query->home, text_hash(TEXT_HASH_START, real, strlen(real)));
    } else {
        finder_warn(
            finder,
            "uv cannot write a lock file to %s; run 'uv sync' there first, or add --write %s", real,
            real);
    }
}

void uv_show_project(Finder *finder, const Found *from, const char *start)
{
    AUTO_FOUND Found member = {0};
    AUTO_FOUND Found workspace = {0};

    if (!script_show_project(finder, from, start, LANGUAGE_PYTHON, &member))
        return;

    AUTO_FREE char *above = workspace_above(finder, &member);
    const Found *top =
        above && script_show_project(finder, &member, above, LANGUAGE_PYTHON, &workspace)
            ? &workspace
            : &member;
    bool has_environment =
        place_has(top->path.real, ".venv") && python_show_project_environment(finder, top);

    if (place_has(top->path.real, PROJECT_FILE[0]) && !is_writable(finder, top->path.real))
        run_without_writing(finder, top->path.real, has_environment);
}

bool uv_project_has_command(Finder *finder, const char *start, const char *name)
{
    AUTO_FREE char *path = place_find_marker(finder->query, start, PROJECT_FILE);
    AUTO_FOUND Found file = {0};

    if (!path)
        return false;

    AUTO_FREE char *folder = path_parent(path);
    AUTO_FREE char *program = path_join(".venv/bin", name);
    AUTO_FREE char *entry = xasprintf("\n%s = ", name);
    AUTO_FREE char *text = finder_read(finder, NULL, path, &file);
    const char *scripts = text ? strstr(text, "[project.scripts]") : NULL;

    return place_has(folder, program) || (scripts && strstr(scripts, entry));
}
