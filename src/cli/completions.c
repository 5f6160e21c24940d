#include <stdio.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"

static const char *const SCRIPTS[][2] = {
#include "completion_scripts.h"
};

int command_completions(int argc, char **argv)
{
    const char *shell = NULL;
    const Flag no_flags[] = {{0}};
    const Syntax syntax = {"completions", no_flags, &shell, "name a shell: bash, zsh or fish"};
    Error err;

    if (!arguments_read(&syntax, argc, argv))
        return EXIT_USAGE;
    for (size_t i = 0; i < ARRAY_LEN(SCRIPTS); i++) {
        if (text_equal(shell, SCRIPTS[i][0] + strlen("mcpcage."))) {
            printf("%s", SCRIPTS[i][1]);
            return 0;
        }
    }
    error_fill(&err, EINVAL, "there are no completions for '%.80s'", shell);
    error_add_mend(&err, "write bash, zsh or fish");
    error_print(&err);
    return EXIT_USAGE;
}
