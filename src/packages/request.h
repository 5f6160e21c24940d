/* What a server's command line asks to have installed, on this host. */
#pragma once

#include "plan/plan.h"
#include "policy/runner.h"

typedef struct {
    const Policy *policy;
    Runner runner;     /* Its local sources are real paths. */
    Plan *sketch;      /* Of the line as typed. */
    const char *store; /* Its real path. */
    char *as_typed;    /* Why the runner itself is to run, or NULL. If set, `key` is not. */

    char *manager; /* npm, pnpm or uv. */
    char *node;    /* The real path of the Node that it runs on, or NULL. */
    char key[17];  /* A hash of the request. A pin holds for as long as this stays the same. */
} Request;

/* For a command that fetches no package, this does nothing but leave `runner.tool` RUNNER_NONE.
 * On failure, `ret_status` is what `run` exits with. The caller clears `ret` either way. */
int request_make(const Policy *policy, Request *ret, int *ret_status, Error *err);
void request_clear(Request *request);

/* Finds the sketch, the store and the tools, which request_make spares most lines that run as
 * typed. */
int request_sketch(Request *request, int *ret_status, Error *err);

#define AUTO_REQUEST __attribute__((cleanup(request_clear)))

static inline bool request_wants_install(const Request *request)
{
    return request->runner.tool != RUNNER_NONE && !request->as_typed;
}

/* The value of the runner's option `name`, "" for a switch, or NULL. */
const char *request_option(const Request *request, const char *name);

/* The value that the server gets, or NULL. */
const char *request_variable(const Request *request, const char *name);

/* The path of a program on the server's PATH, or NULL. */
char *request_find_program(const Request *request, const char *name);

/* Whether a server can write the file at `path`, or once could. */
bool request_distrusts(const Request *request, const char *path);

/* What an install in `tree` was built for: the ABI of Node, or the Python behind `bin_folder`. */
char *request_runtime(const Request *request, const char *tree, const char *bin_folder);

/* as_typed.c: why a line that is understood must run as typed all the same, or NULL. */
char *reason_to_run_as_typed(const Request *request);

/* Whether a line runs as typed, unasked, and so may fetch a public package in the place of one from
 * the user's own registry. */
bool request_loses_registry(Request *request);

/* Whether the server can write a cache of its runner that exists. */
bool request_sees_download(const Request *request);
