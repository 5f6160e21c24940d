/* Talking to Podman or Docker, through its own command. */
#pragma once

#include "base/json.h"
#include "plan/plan.h"

enum {
    ENGINE_ANSWER_MS = 120 * 1000 /* Only bounds a hang. */
};

typedef struct {
    const char *name; /* Of its command, which for `docker` may be Podman's stand-in. */
    const char *path;
    pid_t client; /* A wait ends with this parent of ours, or on a signal. 0 waits on regardless. */

    bool is_podman;
    bool is_rootless;
    bool limits_memory, limits_swap, limits_cpus, limits_pids;
    uint64_t cpu_count;
} Engine;

/* Asks the engine what it is. Fails where it does not answer, or runs on another machine. */
int engine_greet(const Plan *plan, Engine *ret, Error *err);

/* Starts the engine with `args`, in a session of its own. Gives its pid, or -1. */
pid_t engine_spawn(const Engine *engine, const StrList *args, int output, int errors, Error *err);

/* Runs the engine to its end. Where that fails, the code is ECHILD and the message is the engine's.
 * `ret_output` may be NULL. */
int engine_call(const Engine *engine, const StrList *args, uint64_t timeout_ms, char **ret_output,
                Error *err);

/* The same for a quick question in a few words, which end with NULL. */
int engine_ask(const Engine *engine, const char *const *words, char **ret_output, Error *err);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
void words_add(StrList *list, const char *const *words);

/* Waits until `first` or `second` (which may be -1) is readable. Returns 0 or 1 for which, or -1.
 */
int engine_await(const Engine *engine, int first, int second, uint64_t timeout_ms, Error *err);

/* An ECHILD error with the end of what the engine wrote to the file `errors`. */
int engine_quote(int errors, Error *err);
