#include "cli/store_view.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/arguments.h"
#include "policy/load.h"
#include "policy/spelling.h"

#define SERVERS_FOLDER "servers"

enum {
    MAX_SERVERS = 65536
};

int store_view_open(StoreView *view, Error *err)
{
    if (policy_find_store(view->store_flag, view->config_flag, &view->path, err) < 0)
        return -1;
    view->fd = open(view->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (view->fd < 0 && errno != ENOENT)
        return error_errno(err, "cannot open the store at %s", view->path);
    return 0;
}

void store_view_close(StoreView *view)
{
    free(view->path);
    view->path = NULL;
    close_fd(&view->fd);
}

int store_view_open_server(const StoreView *view, const char *name, int *ret_fd, Error *err)
{
    AUTO_STRLIST StrList known = {0};

    if (view->fd >= 0 && server_name_is_valid(name)) {
        AUTO_FREE char *path = path_join(SERVERS_FOLDER, name);

        *ret_fd = open_no_links(view->fd, path, O_RDONLY | O_DIRECTORY, 0);
        if (*ret_fd >= 0)
            return 0;
        if (errno != ENOENT)
            return error_errno(err, "cannot open %s/%s", view->path, path);
    }
    if (view->fd >= 0)
        (void)dir_list(view->fd, SERVERS_FOLDER, MAX_SERVERS, &known, err); /* Only for the hint. */
    error_fill(err, ENOENT, "no server '%s' has run with the store %s", name, view->path);
    error_add_mend(err, "if it uses another store, name that with --store");
    return spelling_mend(err, name, &known, "these have:");
}

int store_view_command(const char *command, const char *missing, ServerAction *act, int argc,
                       char **argv)
{
    AUTO_STORE_VIEW StoreView store = {.fd = -1};
    const char *name = NULL;
    const Flag flags[] = {
        {"--store", .value = &store.store_flag},
        {"--config", .value = &store.config_flag},
        {0},
    };
    const Syntax syntax = {command, flags, &name, missing};
    Error err;

    if (!arguments_read(&syntax, argc, argv))
        return EXIT_USAGE;
    return exit_status_of(act(&store, name, &err), &err);
}
