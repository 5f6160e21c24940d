#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "cli/commands.h"

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv);
} Command;

/* clang-format off */
static const Command COMMANDS[] = {
    {"run", command_run},
    {"explain", command_explain},
    {"check", command_check},
    {"doctor", command_doctor},
    {"selftest", command_selftest},
    {"export", command_export},
    {"wrap", command_wrap},
    {"unwrap", command_unwrap},
    {"status", command_status_of_clients},
    {"profiles", command_profiles},
    {"serve", command_serve},
    {"health", command_health},
    {"install", command_install},
    {"update", command_update},
    {"store", command_store},
    {"reset", command_reset},
    {"learn", command_learn},
    {"import", command_import},
    {"ps", command_ps},
    {"stop", command_stop},
    {"logs", command_logs},
    {"tools", command_tools},
};
/* clang-format on */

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

static int dispatch(int argc, char **argv)
{
    Error err;

    if (argc < 2) {
        error_fill(&err, EINVAL, "no command was given");
    } else if (text_is_one_of(argv[1], HELP_FLAGS) || text_equal(argv[1], "help")) {
        help_print(argv[2]);
        return 0;
    } else if (text_equal(argv[1], "--version") || text_equal(argv[1], "-V")) {
        return puts("mcpcage " MCPCAGE_VERSION) < 0 ? EXIT_PROBLEM : 0;
    } else {
        error_fill(&err, EINVAL, "'%s' is not a command of this version", argv[1]);
    }
    for (size_t i = 0; argc >= 2 && i < ARRAY_LEN(COMMANDS); i++) {
        if (!text_equal(argv[1], COMMANDS[i].name))
            continue;
        if (!asks_for_help(argv + 2))
            return COMMANDS[i].run(argc - 2, argv + 2);
        help_print(argv[1]);
        return 0;
    }
    error_add_mend(&err,
                   "start a server with 'mcpcage run -- COMMAND'; 'mcpcage --help' lists the rest");
    error_print(&err);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    Error err;

    if (fill_standard_descriptors() < 0)
        return EXIT_REFUSED;

    int status = dispatch(argc, argv);

    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    error_fill_errno(&err, "cannot write to standard output");
    error_print(&err);
    return status ?: EXIT_PROBLEM;
}
