#include "plan/program/arguments.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/binary.h"
#include "plan/program/places.h"
#include "plan/program/script.h"
#include "plan/program/uv.h"
#include "plan/program/wrapper.h"

/* Sets `ret` to what the user named, or leaves it empty if that does not exist. */
static int reach_named(Finder *finder, const char *start, const char *name, Found *ret, Error *err)
{
    AUTO_FREE char *path = path_absolute(start, name);

    /* These mean something else inside. */
    if (text_starts_with(path, "/dev/std") || path_is_within(path, "/dev/fd") ||
        path_is_within(path, "/proc"))
        return 0;
    return access(path, F_OK) < 0 ? 0 : finder_reach(finder, NULL, path, ret, err);
}

/* Node adds the extension, and `mcp run` takes the name of an object after a colon. */
static char *complete_name(const char *start, const Operand *operand)
{
    const char *object = strstr(operand->value, ".py:");
    AUTO_FREE char *path = path_absolute(start, operand->value);

    if (operand->language == LANGUAGE_PYTHON && object)
        return xstrndup(operand->value, (size_t)(object - operand->value) + strlen(".py"));
    if (operand->language == LANGUAGE_JAVASCRIPT && access(path, F_OK) < 0)
        return xasprintf("%s.js", operand->value);
    return xstrdup(operand->value);
}

/* A file that the user plainly named is the script, whatever it is called. One that a link leads
 * to, or that may be an option's value, has to look like a script. */
static bool is_script(const Found *file, const Operand *operand)
{
    bool renamed = !text_equal(path_name(file->named), path_name(file->path.real));
    FileHead head;

    if (!found_is_file(file))
        return false;
    return (!operand->is_doubtful && !renamed) ||
           language_has_source(operand->language, file->path.real) ||
           (file_head_read(file, &head) && text_starts_with(head.bytes, "#!"));
}

/* `node FOLDER` and `python FOLDER` run a file in it. */
static void show_folder(Finder *finder, const Found *folder, Language language)
{
    static const char *const node_entries[] = {"package.json", "index.js", NULL};
    static const char *const python_entries[] = {"__main__.py", NULL};

    if (language != LANGUAGE_JAVASCRIPT && language != LANGUAGE_PYTHON)
        return;
    for (const char *const *name = language == LANGUAGE_PYTHON ? python_entries : node_entries;
         *name; name++) {
        AUTO_FREE char *path = path_join(folder->named, *name);
        AUTO_FOUND Found entry = {0};

        if (finder_try(finder, folder, path, &entry) && found_is_file(&entry) &&
            text_equal(path_name(entry.path.real), *name)) {
            script_show(finder, &entry, language, false);
            finder_show(finder, &entry, "the script", false);
            return;
        }
    }
}

/* Each of these returns 1 if it used the folder `start`, 0 if not, and -1 for a refusal. */
static int show_script(Finder *finder, const char *start, const Operand *operand, Error *err)
{
    AUTO_FREE char *name = complete_name(start, operand);
    AUTO_FOUND Found script = {0};

    if (reach_named(finder, start, name, &script, err) < 0)
        return error_wrap(err, "the script %s", name);
    if (!script.named)
        return 0;
    if (found_is_folder(&script) && !operand->is_doubtful) {
        show_folder(finder, &script, operand->language);
    } else if (is_script(&script, operand)) {
        script_show(finder, &script, operand->language, false);
        finder_show(finder, &script, "the script", false);
        if (operand->language == LANGUAGE_SHELL)
            wrapper_follow(finder, &script);
    } else {
        if (!operand->is_doubtful && found_is_file(&script))
            finder_leave_out(finder, script.path.real, "it does not look like a script");
        return 0;
    }
    return name[0] != '/';
}

static int show_module(Finder *finder, const char *start, const Operand *operand, Error *err)
{
    AUTO_FREE char *file = xasprintf("%s.py", finder->module);
    AUTO_FREE char *in_src = path_join("src", finder->module);
    AUTO_FOUND Found found = {0};
    AUTO_FOUND Found project = {0};

    if (operand->under_uv && place_has(start, in_src))
        return 1;
    if (reach_named(finder, start, place_has(start, file) ? file : finder->module, &found, err) < 0)
        return error_wrap(err, "the module %s", operand->value);
    if (found_is_file(&found) && language_has_source(LANGUAGE_PYTHON, found.path.real)) {
        script_show(finder, &found, LANGUAGE_PYTHON, false);
        finder_show(finder, &found, "the module", false);
        return 1;
    }

    AUTO_STRLIST StrList sources = {0};

    /* A folder of data may well share its name with an installed module. */
    if (found_is_folder(&found))
        place_list(found.path.real, "*.py", DT_REG, &sources);
    if (sources.count == 0)
        return 0;
    script_show_project(finder, &found, found.path.real, LANGUAGE_PYTHON, &project);
    finder_show(finder, &found, "the module", true);
    return 1;
}

static int show_operand(Finder *finder, const Found *directory, const char *start,
                        const Operand *operand, Error *err)
{
    AUTO_FOUND Found project = {0};

    switch (operand->kind) {
    case OPERAND_SCRIPT:
        return show_script(finder, start, operand, err);
    case OPERAND_MODULE:
        return finder->module ? show_module(finder, start, operand, err) : 0;
    case OPERAND_COMMAND:
        return uv_project_has_command(finder, start, operand->value);
    case OPERAND_TASK:
        return script_show_project(finder, directory, start, operand->language, &project);
    case OPERAND_NONE:
        break;
    }
    return 0;
}

/* A folder that a runner is pointed at. It is shown only as far as it is a project. */
static void show_way_to(Finder *finder, const Found *folder)
{
    if (folder->named && finder_shows(finder, folder->path.real))
        finder_show(finder, folder, "its project", true);
}

int arguments_show(Finder *finder, const Operand *operand, Error *err)
{
    const char *start = finder->query->cwd;
    AUTO_FOUND Found directory = {0};
    AUTO_FOUND Found project = {0};

    if (operand->directory) {
        if (reach_named(finder, start, operand->directory, &directory, err) < 0)
            return -1;
        if (!directory.named)
            return 0;
        start = directory.path.real;
    }
    if (operand->project && reach_named(finder, start, operand->project, &project, err) < 0)
        return -1;

    int used_start = show_operand(finder, &directory, start, operand, err);

    if (used_start < 0)
        return -1;
    /* A client's working directory is often some unrelated project, which uv is not shown. */
    if (operand->under_uv && project.named)
        uv_show_project(finder, &project, project.path.real);
    else if (operand->under_uv && (directory.named || used_start))
        uv_show_project(finder, &directory, start);
    show_way_to(finder, &directory);
    show_way_to(finder, &project);
    if (operand->directory ? operand->directory[0] != '/'
                           : used_start || (project.named && operand->project[0] != '/'))
        finder->program.needs_cwd = true;
    return 0;
}
