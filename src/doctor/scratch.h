/* A temporary folder with a store of its own, and runs of the probe in it. The user's store, config
 * file and MCP_* variables play no part in those. */
#pragma once

#include "base/json.h"
#include "doctor/trial.h"
#include "policy/isolation.h"

typedef struct {
    Isolation type;
    const char *image, *engine; /* For the type container; either may be NULL. */
} Cage;

Cage cage_of(const Policy *policy, Isolation type);

static inline bool cage_confines(const Cage *cage)
{
    return cage->type != ISOLATION_NONE;
}

typedef struct {
    char *folder;
    char *mcpcage, *probe;
    StrList env;   /* Of all that is run. */
    pid_t janitor; /* Removes the folder if we are killed. */
    int lifeline;
} Scratch;

#define SCRATCH_NONE ((Scratch){.lifeline = -1})
#define AUTO_SCRATCH __attribute__((cleanup(scratch_close)))

int scratch_open(Scratch *scratch, Error *err);
void scratch_close(Scratch *scratch);

/* Takes over from the user's store which folders servers could write, so that our runs distrust the
 * programs there as any other run does. */
int scratch_learn_territory(const Scratch *scratch, const char *store, Error *err);

/* Sets a variable for all that is run from now on. */
void scratch_set_variable(Scratch *scratch, const char *name, const char *value);

/* Adds `mcpcage VERB` for the server `name`, up to the probe's path. It has no fallback. `flags`
 * are words between spaces, and their paths start at the folder. */
void scratch_command(const Scratch *scratch, const char *verb, const Cage *cage, const char *name,
                     const char *flags, StrList *argv);

int scratch_start(const Scratch *scratch, const StrList *argv, Trial **ret, Error *err);

/* The last such event in the log of the server `name`, or NULL. The caller releases it. */
json_t *scratch_event(const Scratch *scratch, const char *name, const char *event);

/* Why a finished run failed, with the mend that it gave. Gives -1. */
int scratch_refusal(const Scratch *scratch, const char *name, const Trial *run, Error *err);

/* Really starts the probe in the cage, as the server `name`. It writes `file`, if one is given. */
int scratch_try(const Scratch *scratch, const Cage *cage, const char *name, const char *flags,
                const char *file, Error *err);

/* What `explain --json` says of such a run. Fails where that refuses it. */
int scratch_explain(const Scratch *scratch, const Cage *cage, const char *flags, json_t **ret,
                    Error *err);
