#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "cli/command_table.h"
#include "cli/commands.h"
#include "cli/no_memory.h"
#include "policy/spelling.h"

static const char *const HELP_FLAGS[] = {"--help", "-h", NULL};

/* Otherwise the first file opened would take the place of a closed standard stream. */
static int fill_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", O_RDWR) != fd) // NOLINT(android-cloexec-open)
            return -1;
    return 0;
}

static bool asks_for_help(char **args)
{
    for (; *args && !text_equal(*args, "--"); args++)
        if (text_is_one_of(*args, HELP_FLAGS))
            return true;
    return false;
}

static int refuse_command(const char *name)
{
    AUTO_STRLIST StrList names = {0};
    Error err;

    for (size_t i = 0; i < command_count; i++)
        strlist_add(&names, command_table[i].name);

    const char *nearest = name ? spelling_nearest(name, &names) : NULL;

    if (name)
        error_fill(&err, EINVAL, "'%s' is not a command of this version", name);
    else
        error_fill(&err, EINVAL, "no command was given");
    if (nearest)
        error_add_mend(&err, "did you mean '%s'?", nearest);
    else
        error_add_mend(
            &err, "start a server with 'mcpcage run -- COMMAND'; 'mcpcage --help' lists the rest");
    error_print(&err);
    return EXIT_USAGE;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        return refuse_command(NULL);

    const CommandInfo *command = command_by_name(argv[1]);

    if (command && asks_for_help(argv + 2))
        return command_help(1, argv + 1);
    if (command)
        return command->run(argc - 2, argv + 2);
    if (text_is_one_of(argv[1], HELP_FLAGS))
        return command_help(argc - 2, argv + 2);
    if (text_equal(argv[1], "--version") || text_equal(argv[1], "-V"))
        return puts("mcpcage " MCPCAGE_VERSION) < 0 ? EXIT_PROBLEM : 0;
    if (text_equal(argv[1], "__complete"))
        return command_complete(argc - 2, argv + 2);
    if (text_equal(argv[1], "__manual"))
        return command_manual(argc - 2, argv + 2);
    return refuse_command(argv[1]);
}

int main(int argc, char **argv)
{
    Error err;

    if (fill_standard_descriptors() < 0)
        return EXIT_REFUSED;
    no_memory_make_fatal();

    int status = dispatch(argc, argv);

    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    error_fill_errno(&err, "cannot write to standard output");
    error_print(&err);
    return status ?: EXIT_PROBLEM;
}
