/* What init does only as the first process of a container. */
#pragma once

#include "init/init.h"

#define CONTAINER_EXEC_MEND \
    "name a program that the image has; where only root may reach it, add --user 0"

/* An engine passes on no descriptor. Gives the control socket, or -1. */
int container_connect(const char *path);

/* For INIT_GIVE PATH UID GID. Gives the exit status. */
int container_give(char **words);

/* Only from inside can a bare name be looked up in the image's PATH. */
int container_find_program(Job *job, InitReport *failure);

/* The engine removes the cgroup as soon as init has gone, and with it the evidence of why a server
 * died. So init stays until the supervisor has looked, and closes the socket. */
void container_linger(int control);
