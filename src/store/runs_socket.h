/* The sockets in STORE/runs, each named NAME@RANDOM.
 *
 * A caller sends one request. `status` is answered by one line of JSON. After `stop`, the
 * connection stays open until the run is over. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

#define RUNS_BACKLOG 64
#define RUNS_FOLDER "runs"
#define RUNS_REQUEST_STATUS "status"
#define RUNS_REQUEST_STOP "stop"

/* Makes a listening socket for the server `name`. Nobody sees it before it listens. */
int run_socket_listen(int folder_fd, const char *name, char **ret_entry, int *ret_fd, Error *err);

/* Returns a connected socket that does not block, or -1 and errno. For a run that is over, errno is
 * ENOENT, and its entry is removed. */
int run_socket_connect(int folder_fd, const char *entry);

/* Adds the entries of the live runs, sorted, and removes those of the dead. Given the name of a
 * server that is `starting`, looks only at its share of them. */
int run_sockets_sweep(int folder_fd, const char *starting, StrList *live, Error *err);
