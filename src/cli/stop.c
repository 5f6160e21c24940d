#include <stdio.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "cli/arguments.h"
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
    AUTO_STORE_VIEW StoreView store = {.fd = -1};
    const char *name = NULL;
    const Flag flags[] = {
        {"--store", .value = &store.store_flag},
        {"--config", .value = &store.config_flag},
        {0},
    };
    const Syntax syntax = {"stop", flags, &name,
                           "name the server to stop; 'mcpcage ps' lists them"};
    Error err;

    if (!arguments_read(&syntax, argc, argv))
        return EXIT_USAGE;
    return command_status(stop_server(&store, name, &err), &err);
}
