/* A container's private folder, STORE/containers/ENGINE/NAME: init's socket, and the files that are
 * mounted into it. NAME is also that of the container and of its network.
 *
 * Whoever has yet to clean up holds a lock on it. So a folder that can be locked is a dead run's.
 */
#pragma once

#include "backend/container/engine.h"

typedef struct {
    char *name, *path;
    int fd; /* Holds the lock. */
} Berth;

#define BERTH_NONE ((Berth){.fd = -1})

/* Removes the containers, networks and folders of dead runs, and then makes a new one. */
int berth_make(const Plan *plan, const Engine *engine, Berth *ret, Error *err);

/* The random end of its name. */
const char *berth_id(const Berth *berth);

/* Gives the socket that init will connect to, and the path of its file. */
int berth_listen(const Berth *berth, const Plan *plan, int *ret_fd, char **ret_path, Error *err);

int berth_write(const Berth *berth, const char *name, const char *text, mode_t mode,
                char **ret_path, Error *err);

int berth_make_network(const Berth *berth, const Engine *engine, Error *err);

/* Removes the network and the folder. Where the network stays, so does the folder, for a sweep. */
void berth_remove(const Berth *berth, const Engine *engine, bool may_have_container);

void berth_close(Berth *berth);
