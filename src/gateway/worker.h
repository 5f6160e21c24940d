/* One `mcpcage run` below the gateway: its process, and its three streams. */
#pragma once

#include "gateway/handover.h"
#include "gateway/launcher.h"
#include "gateway/print.h"
#include "mcp/envelope.h"
#include "net/http_request.h"

enum {
    /* `run` needs 1.5 s to end a server that ignores the end of its input. */
    WORKER_TERM_AFTER_MS = 1700,
    WORKER_KILL_AFTER_MS = 2000,
};

typedef struct Worker Worker;

typedef struct {
    struct event_base *loop;
    Console *console;
    Launcher *launcher;
    uint64_t max_message;
    /* `text` has no line break, and is empty if the message was larger than `max_message`. */
    void (*on_message)(void *context, Span text, const Envelope *envelope);
    void *context;
} WorkerSetup;

int worker_start(const char *name, const WorkerSetup *setup, Worker **ret, Error *err);

/* Only once it has been reaped. */
void worker_free(Worker *worker);

pid_t worker_pid(const Worker *worker);
WorkerReport worker_report(const Worker *worker);

/* Queues a message, and the end of its line. */
void worker_send(Worker *worker, Span message);
size_t worker_unsent(const Worker *worker);

/* While it is held back, nothing is read from it. */
void worker_hold_back(Worker *worker, bool is_held);

/* Closes its input, and later sends signals. */
void worker_end(Worker *worker);

/* After its end: delivers what it wrote last. */
void worker_read_rest(Worker *worker);
