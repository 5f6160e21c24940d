#include <stdio.h>

#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/store_view.h"
#include "policy/spelling.h"
#include "store/runs.h"

enum {
    WAIT_MS = 15000
};

static int not_running(const StoreView *store, const char *name, Error *err)
{
    AUTO_STRLIST StrList running = {0};

    if (store->fd >= 0 && runs_names(store->fd, &running, err) < 0)
        return -1;
    error_fill(err, ESRCH, "no server '%s' is running", name);
    error_add_mend(err, "nor is any other that uses the store %s", store->path);
    return spelling_mend(err, name, &running, "these are:");
}

static int stop_server(StoreView *store, const char *name, Error *err)
{
    size_t count = 0;

    if (store_view_open(store, err) < 0 ||
        (store->fd >= 0 && runs_stop(store->fd, name, WAIT_MS, &count, err) < 0))
        return -1;
    if (count == 0)
        return not_running(store, name, err);
    if (count == 1)
        printf("stopped %s\n", name);
    else
        printf("stopped %zu copies of %s\n", count, name);
    return 0;
}

int command_stop(int argc, char **argv)
{
    return store_view_command("stop", "name the server to stop; 'mcpcage ps' lists them",
                              stop_server, argc, argv);
}
