/* The gateway's steward. It reads the config file and the token, and starts processes, so that the
 * gateway needs no file and holds no server's entry or variables. The gateway can only name a
 * server of that file. What is started becomes the gateway's child, and is signalled by a pidfd. */
#pragma once

#include "base/json.h"
#include "gateway/access.h"
#include "gateway/handover.h"

typedef struct Launcher Launcher;

typedef struct {
    pid_t pid;
    int fd;
} Child;

/* Forks, and then wipes this process's environment. */
int launcher_start(const GatewaySettings *settings, Console *console, Launcher **ret, Error *err);
pid_t launcher_pid(const Launcher *launcher);

/* Gives {token, remarks: [text], servers: [{name, holdsPort, hasChanged}]}, without a token under
 * --no-auth. On failure, the servers stay as they were. */
int launcher_load(Launcher *launcher, json_t **ret, Error *err);

/* `fds` stay the caller's. They are a worker's, as far as HANDOVER_FD_REPORT; that of the snapshot
 * is not used. */
int launcher_run(Launcher *launcher, const char *name, const int *fds, Child *ret, Error *err);

/* Starts `ps --json`. */
int launcher_list_runs(Launcher *launcher, int output_fd, Child *ret, Error *err);

void child_signal(const Child *child, int signal);

/* For a child that has been reaped. Removes its cgroup. */
void launcher_release(Launcher *launcher, Child *child);

/* Takes NULL. */
void launcher_free(Launcher *launcher);
