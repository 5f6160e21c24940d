/* One command of an install, in a sandbox of its own: an ordinary policy, under a supervisor. */
#pragma once

#include "packages/installer.h"
#include "packages/transcript.h"

typedef enum {
    STEP_DOWNLOAD, /* Runs no package's code. The registry settings, and the host's network. */
    STEP_SOURCE,   /* Builds from source. The same settings without credentials; their hosts. */
    STEP_SCRIPT,   /* Runs an install script. Public hosts. */
    STEP_LOCAL,    /* No network. */
} StepKind;

typedef struct {
    StepKind kind;
    const char *what; /* For people: "downloading left-pad". */
    bool is_quiet;
    StrList argv;
    bool runs_other; /* argv[0] is not the package manager, but sees what that would. */
    const char *cwd;
    char *bin_folder;    /* Goes first on PATH, or is NULL. */
    StrList env;         /* NAME=VALUE */
    StrList grants;      /* The user's own files to read, with credentials in them hidden. */
    StrList read, write; /* The install's folders. */
    Transcript transcript;
} Step;

#define AUTO_STEP __attribute__((cleanup(step_clear)))

/* The error's code where the command ran and failed. The message has its own reason. */
#define STEP_FAILED ECHILD

#define STEP_MEND_OF_SCRIPT \
    "a script gets none of the server's variables or files; if it needs them, add --as-typed"
#define STEP_MEND_OF_FULL_DISK "free some space on the store's disk"

/* Adds words, up to a NULL. */
void step_add(Step *step, ...) __attribute__((sentinel));

/* Adds the options of the runner's line, but for those that begin with `left_out`, or NULL. */
void step_add_options(Step *step, const Request *request, const char *left_out);

int step_run(Installer *installer, Step *step, Error *err);
void step_clear(Step *step);

/* Copies what is in the folder `from` into `to`. What cannot be read is an error only for an
 * install: in a folder of the user's, it is a credential that is hidden. */
int step_copy(Installer *installer, const char *from, const char *to, Error *err);

/* step_policy.c */
int step_make_policy(const Installer *installer, const Step *step, Policy **ret, Error *err);
bool step_filters_hosts(const Installer *installer, const Step *step);
