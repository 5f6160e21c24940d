/* A few threads that run blocking jobs for the event loop. They start on first need. */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>

#include "base/error.h"

typedef struct Workers Workers;

/* The first member of the caller's own struct, which comes from malloc. */
typedef struct Job {
    void (*run)(struct Job *job);     /* In a thread. */
    void (*finish)(struct Job *job);  /* On the loop, afterwards. It owns the job. */
    void (*discard)(struct Job *job); /* In place of `finish`, after workers_free; in any thread. */
    STAILQ_ENTRY(Job) link;
} Job;

int workers_new(struct event_base *loop, Workers **ret, Error *err);

/* Takes over the job, unless it fails because not even one thread can be started. */
int workers_submit(Workers *workers, Job *job);

/* Does not wait for a job that is running. Takes NULL. */
void workers_free(Workers *workers);
