#include "plan/program.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/arguments.h"
#include "plan/program/executable.h"
#include "plan/program/search.h"
#include "plan/program/shebang.h"

static int find_command(Finder *finder, const char *name, Found *ret, Error *err)
{
    if (!strchr(name, '/'))
        return search_program(finder, NULL, name, ret, err);

    AUTO_FREE char *path = path_absolute(finder->query->cwd, name);

    finder->program.needs_cwd = finder->program.needs_cwd || name[0] != '/';
    if (search_program_at(finder, NULL, path, ret, err) < 0)
        return err->code == ENOENT && !err->mend[0] ? error_mend(err, "check the command's path")
                                                    : -1;

    AUTO_FREE char *folder = path_parent(ret->named);

    /* Its interpreter is then looked for beside it first, as nvm's npx needs. */
    if (text_equal(path_name(folder), "bin") || !text_equal(ret->named, path))
        search_add_folder_of(finder, ret->named);
    return 0;
}

static void note_module(Finder *finder, const Operand *operand)
{
    size_t length = operand->kind == OPERAND_MODULE ? strcspn(operand->value, "./") : 0;

    if (length > 0)
        finder->module = xstrndup(operand->value, length);
}

static int show_command(Finder *finder, const char *name, char *const *args, size_t count,
                        Error *err)
{
    Operand operand = operand_find(path_name(name), args, count);
    AUTO_FOUND Found command = {0};

    note_module(finder, &operand);
    if (find_command(finder, name, &command, err) < 0 ||
        executable_show_command(finder, &command, err) < 0)
        return -1;
    if (!finder->program.executable)
        finder->program.executable = xstrdup(command.named);
    return arguments_show(finder, &operand, err);
}

static int find(Finder *finder, Error *err)
{
    const char *command = finder->query->command;
    const StrList *args = finder->query->args;
    size_t inner = text_equal(path_name(command), "env") ? env_command_index(args) : args->count;

    if (show_command(finder, command, args->items, args->count, err) < 0)
        return -1;
    if (inner < args->count && show_command(finder, args->items[inner], args->items + inner + 1,
                                            args->count - inner - 1, err) < 0)
        return -1;
    search_finish(finder);
    return 0;
}

int program_find(const ProgramQuery *query, Program *ret, Error *err)
{
    Finder finder = {.query = query};
    int result = find(&finder, err);

    strlist_clear(&finder.visited);
    free(finder.module);
    if (result < 0)
        program_clear(&finder.program);
    else
        *ret = finder.program;
    return result;
}

void program_clear(Program *program)
{
    for (size_t i = 0; i < program->parts.count; i++)
        resolved_clear(&program->parts.items[i].path);
    free(program->parts.items);
    free(program->executable);
    strlist_clear(&program->search_path);
    strlist_clear(&program->env);
    strlist_clear(&program->warnings);
    *program = (Program){0};
}
