#include "base/cleanup.h"
#include "base/terminal.h"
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
    return store_view_command("reset", "name the server whose state is to be removed", reset_server,
                              argc, argv);
}
