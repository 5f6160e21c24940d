/* `install` and `update`. */
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "packages/packages.h"
#include "packages/record.h"
#include "policy/load.h"

static void print_packages(char mark, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        terminal_line("  %c %s", mark, json_string_value(json_array_get(list, i)) ?: "");
}

static void print_result(const json_t *result, bool update)
{
    const char *name = json_string_at(result, "name");
    const char *package = json_string_at(result, "package");
    const char *version = json_string_at(result, "version");
    const char *previous = json_string_at(result, "previousVersion");

    if (!json_is_true(json_object_get(result, "changed"))) {
        terminal_line("%s: %s %s is %s", name, package, version,
                      update ? "up to date" : "already installed");
    } else if (!*previous) {
        terminal_line("%s: installed %s %s", name, package, version);
    } else {
        terminal_line("%s: %s %s -> %s", name, package, previous, version);
        print_packages('-', json_object_get(result, "removed"));
        print_packages('+', json_object_get(result, "added"));
    }
}

/* `store list` shows names, but the store does not know a server's line, which may hold secrets. */
static int load(int argc, char **argv, Policy **ret, Error *err)
{
    AUTO_FREE char *name = NULL;
    AUTO_FREE char *store = NULL;
    AUTO_JSON json_t *pin = NULL;
    Error ignored;

    if (policy_load(argc, argv, ret, err) == 0)
        return 0;
    for (int i = 0; i < argc; i++)
        if (text_equal(argv[i], "--"))
            return -1;
    if (err->code == ENOENT && policy_locate(argc, argv, &name, &store) &&
        pin_read(store, name, &pin, &ignored) == 0 && pin)
        return error_mend(err, "give all that 'run' gets for it: --name %s [FLAG...] -- COMMAND",
                          name);
    return -1;
}

static int install(int argc, char **argv, bool update)
{
    bool as_json = arguments_take_switch(&argc, argv, "--json");
    AUTO_JSON json_t *result = NULL;
    Policy *policy = NULL;
    Error err = {0};
    bool failed =
        load(argc, argv, &policy, &err) < 0 || packages_install(policy, update, &result, &err) < 0;

    policy_free(policy);
    if (failed) {
        error_print(&err);
        return err.code == POLICY_WRONG_USAGE ? EXIT_USAGE : EXIT_PROBLEM;
    }
    if (as_json)
        output_json_line(result);
    else
        print_result(result, update);
    return 0;
}

int command_install(int argc, char **argv)
{
    return install(argc, argv, false);
}

int command_update(int argc, char **argv)
{
    return install(argc, argv, true);
}
