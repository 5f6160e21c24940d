#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/terminal.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/store_view.h"
#include "packages/inventory.h"

static int reset_server(StoreView *store, const char *name, Error *err)
{
    AUTO_CLOSE int fd = -1;

    if (store_view_open(store, err) < 0 || store_view_open_server(store, name, &fd, err) < 0 ||
        inventory_reset(fd, name, err) < 0)
        return -1;
    terminal_line("removed the home, workspace, tokens and pins of %s", name);
    return 0;
}

int command_reset(int argc, char **argv)
{
    AUTO_STORE_VIEW StoreView store = {.fd = -1};
    const char *name = NULL;
    const Flag flags[] = {
        {"--store", .value = &store.store_flag},
        {"--config", .value = &store.config_flag},
        {0},
    };
    const Syntax syntax = {"reset", flags, &name, "name the server whose state is to be removed"};
    Error err;

    if (!arguments_read(&syntax, argc, argv))
        return EXIT_USAGE;
    return command_status(reset_server(&store, name, &err), &err);
}
