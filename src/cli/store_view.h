/* The store, for the commands that only look at it and so never make it. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

typedef struct {
    const char *store_flag, *config_flag;
    char *path;
    int fd; /* -1 where there is no store yet. */
} StoreView;

int store_view_open(StoreView *view, Error *err);
void store_view_close(StoreView *view);

#define AUTO_STORE_VIEW __attribute__((cleanup(store_view_close)))

/* Opens the folder of the server `name`. For one that never ran, the error suggests another. */
int store_view_open_server(const StoreView *view, const char *name, int *ret_fd, Error *err);

typedef int ServerAction(StoreView *view, const char *name, Error *err);

/* All of a command that takes --store, --config and a server's name. `missing` is the complaint
 * without a name. `act` opens the view. Returns the exit status. */
int store_view_command(const char *command, const char *missing, ServerAction *act, int argc,
                       char **argv);
