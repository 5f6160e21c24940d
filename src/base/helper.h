/* A forked process that serves its parent over a socket, and ends when that closes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct {
    pid_t pid; /* 0 where there is none. */
    int fd;    /* This process's end of the socket, which keeps messages apart. */
} Helper;

#define HELPER_NONE ((Helper){.fd = -1})

/* As fork(). It fills `ret` in both processes, unless it fails. */
pid_t helper_fork(Helper *ret);

/* Returns whether a message of that very size came in time. */
bool helper_hear(const Helper *helper, void *message, size_t size, int timeout_ms);

/* Closes the socket, and reaps the process as process_reap does. May be called again. */
void helper_end(Helper *helper, int timeout_ms);
