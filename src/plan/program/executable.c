#include "plan/program/executable.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/binary.h"
#include "plan/program/install.h"
#include "plan/program/node.h"
#include "plan/program/places.h"
#include "plan/program/python.h"
#include "plan/program/script.h"
#include "plan/program/search.h"
#include "plan/program/shebang.h"
#include "plan/program/uv.h"
#include "plan/program/wrapper.h"
#include "plan/system.h"

enum {
    MAX_DEPTH = 6
};

static int check_executable(const Found *file, Error *err)
{
    if (!found_is_file(file))
        return error_set(err, EACCES, "%s is %s", file->named,
                         found_is_folder(file) ? "a folder" : "not a regular file");
    if (access(file->path.real, X_OK) < 0) {
        error_set(err, EACCES, "%s is not executable", file->named);
        return error_mend(err, "run chmod +x on it, or put its interpreter in front of it");
    }
    return 0;
}

static int show_binary(Finder *finder, const Found *file, const FileHead *head, bool is_command,
                       Error *err)
{
    const char *real = file->path.real;

    if (!file_head_is_native(head)) {
        error_set(err, EACCES, "%s is a 32-bit program, or one for another processor", file->named);
        return error_mend(err, "install its build for this machine's own 64-bit processor");
    }
    if (!python_show_environment(finder, file) && !install_show_runtime(finder, file))
        install_show_application(finder, file, is_command);
    /* The distribution's own programs need nothing from outside its folders. */
    if (place_is_distribution(real))
        return 0;
    return binary_show_needs(finder, file, err);
}

/* A shebang can name any file. A script passes for an interpreter only as part of an install, or
 * beside what is shown anyway, or under a runtime's name, since it may be a private one that holds
 * secrets. */
static int show_script(Finder *finder, const Found *file, const Shebang *shebang, bool is_command,
                       Error *err)
{
    const char *real = file->path.real;
    Language language =
        language_of(path_name(shebang->next ? shebang->next : shebang->interpreter));

    if (is_command && language == LANGUAGE_PYTHON)
        python_note_entry_script(finder, file);
    if (is_command) {
        script_show(finder, file, language, true);
        return 0;
    }
    if (python_show_environment(finder, file) || install_show_runtime(finder, file) ||
        node_show_package(finder, file) || finder_shows(finder, real) ||
        finder_is_granted(finder, real) || language_of(path_name(real)) != LANGUAGE_OTHER)
        return 0;
    error_set(err, EPERM, "%s is a script outside any install", real);
    return error_mend(err, "if you do mean it, add --read %s", real);
}

/* A link such as ~/bin/npx may lead through an install whose `bin` is not on PATH. */
static int search_interpreter(Finder *finder, const Found *script, const char *name, Found *ret,
                              Error *err)
{
    if (search_program(finder, script, name, ret, err) == 0)
        return 0;
    for (size_t i = 0; err->code == ENOENT && i < script->path.links.count; i++) {
        AUTO_FREE char *folder = path_parent(script->path.links.items[i].path);
        AUTO_FREE char *path = path_join(folder, name);

        if (text_equal(path_name(folder), "bin") && access(path, X_OK) == 0)
            return finder_reach(finder, script, path, ret, err);
    }
    return -1;
}

/* The kernel takes a path from the shebang itself, so a shim there has to become a link. */
static int find_interpreter(Finder *finder, const Found *script, const char *name, bool on_path,
                            Found *ret, Error *err)
{
    if (on_path && !strchr(name, '/'))
        return search_interpreter(finder, script, name, ret, err);

    AUTO_FREE char *path = path_absolute(finder->query->cwd, name);

    finder->program.needs_cwd = finder->program.needs_cwd || name[0] != '/';
    if (search_program_at(finder, script, path, ret, err) < 0)
        return -1;
    if (!text_equal(ret->named, path))
        finder_show_as_link(finder, path, ret, "the tool behind a shim");
    return 0;
}

static int follow(Finder *finder, const Found *file, int depth, Error *err);

static int follow_interpreter(Finder *finder, const Found *script, const char *name, bool on_path,
                              int depth, Error *err)
{
    AUTO_FOUND Found interpreter = {0};

    if (text_ends_with(name, "\r")) {
        error_set(err, ENOENT, "the first line of %s ends in a carriage return", script->named);
        return error_mend(err, "save it with Unix line endings");
    }
    if (find_interpreter(finder, script, name, on_path, &interpreter, err) < 0 ||
        follow(finder, &interpreter, depth + 1, err) < 0)
        return error_wrap(err, "the interpreter of %s", script->named);
    if (language_of(path_name(name)) != LANGUAGE_SHELL && !text_equal(path_name(name), "env"))
        search_add_folder_of(finder, interpreter.named);
    return 0;
}

/* execvp gives a file without #! to the shell, and pnpm 12's launcher counts on that. Any other
 * such file is more likely a mistake, which deserves a better message than the shell's. */
static bool is_bare_shell_script(const Found *file, const FileHead *head)
{
    return text_starts_with(head->bytes, "# ") && !strchr(path_name(file->path.real), '.');
}

static int follow(Finder *finder, const Found *file, int depth, Error *err)
{
    const char *reason = depth == 0 ? "the command" : "its interpreter";
    AUTO_FREE char *folder = path_parent(file->path.real);
    AUTO_SHEBANG Shebang shebang = {0};
    FileHead head;

    if (depth > MAX_DEPTH)
        return error_set(err, EACCES, "the interpreters go round in a circle");
    if (check_executable(file, err) < 0)
        return -1;
    if (!file_head_read(file, &head)) {
        if (depth > 0 && !system_covers(file->path.real))
            return error_set(err, EACCES, "%s cannot be read", file->named);
        finder_show(finder, file, reason, false); /* A binary can run without being readable. */
        return 0;
    }
    if (file_head_is_binary(&head)) {
        if (show_binary(finder, file, &head, depth == 0, err) < 0)
            return -1;
        finder_show(finder, file, reason, false);
        if (language_of(path_name(file->named)) == LANGUAGE_PYTHON)
            python_show_packages(finder, file);
        else if (text_equal(path_name(file->path.real), "uv") ||
                 text_equal(path_name(file->path.real), "uvx"))
            uv_show_needs(finder, file);
        return 0;
    }
    if (is_bare_shell_script(file, &head)) {
        shebang.interpreter = xstrdup("/bin/sh");
    } else if (!shebang_parse(head.bytes, folder, &shebang)) {
        error_set(err, EACCES, "%s is neither a program nor a script that starts with #!",
                  file->named);
        return error_mend(err, "put its interpreter in front of it");
    }
    if (show_script(finder, file, &shebang, depth == 0, err) < 0)
        return -1;
    finder_show(finder, file, reason, false);
    if (follow_interpreter(finder, file, shebang.interpreter, false, depth, err) < 0)
        return -1;
    if (shebang.next && follow_interpreter(finder, file, shebang.next, true, depth, err) < 0)
        return -1;
    if (language_of(path_name(shebang.next ?: shebang.interpreter)) == LANGUAGE_SHELL &&
        !node_follow_launcher(finder, file))
        wrapper_follow(finder, file);
    return 0;
}

int executable_show_command(Finder *finder, const Found *command, Error *err)
{
    return follow(finder, command, 0, err);
}

static void warn_if_refused(Finder *finder, const Error *err)
{
    if (err->code == EPERM)
        finder_warn(finder, "left out of the program: %s; %s", err->message, err->mend);
}

void executable_show_helper(Finder *finder, const Found *from, const char *name)
{
    AUTO_FOUND Found helper = {0};
    Error err = {0};

    if (finder_first_visit(finder, "helper", name) &&
        (search_program(finder, from, name, &helper, &err) < 0 ||
         follow(finder, &helper, 1, &err) < 0))
        warn_if_refused(finder, &err);
}

void executable_show_optional(Finder *finder, const Found *from, const char *path)
{
    AUTO_FOUND Found program = {0};
    Error err = {0};

    if (finder_first_visit(finder, "optional", path) &&
        (find_interpreter(finder, from, path, false, &program, &err) < 0 ||
         follow(finder, &program, 1, &err) < 0))
        warn_if_refused(finder, &err);
}
