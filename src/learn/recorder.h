/* The process that keeps the record while a server runs. It stands apart from the supervisor, so
 * that a slow look at the disk holds up no message, and so that it can still write the record when
 * a client has killed the supervisor. */
#pragma once

#include "learn/record.h"
#include "supervisor/supervisor.h"

typedef struct {
    pid_t pid; /* 0 until the sandbox is up. */
    int channel;
    Record heard; /* The hosts that the process has been told of. */
} Recorder;

/* These two are an Observer's. */
int recorder_start(Recorder *recorder, const Plan *plan, int listener, int server_fd, Error *err);
void recorder_hear(Recorder *recorder, const Notice *notice);

/* Waits until the record is stored. */
int recorder_finish(Recorder *recorder, Error *err);
