/* How a server's program gets into an image, and how it is started there. That depends on the
 * command line alone, so a Compose file and an image that were exported apart still fit. */
#pragma once

#include "base/error.h"
#include "policy/policy.h"
#include "policy/runner.h"

/* The link to the program that an npm package names. */
#define PAYLOAD_DEFAULT_PROGRAM "default"

typedef enum {
    PAYLOAD_NPM_PACKAGE,
    PAYLOAD_PYTHON_PACKAGE,
    PAYLOAD_NODE_PROJECT,
    PAYLOAD_PYTHON_PROJECT,
    PAYLOAD_PROGRAM, /* One file, such as a Go server. */
    PAYLOAD_IMAGE,   /* It is in isolation.image already. */
} PayloadKind;

typedef struct {
    PayloadKind kind;
    Runner runner;         /* For a package. */
    char *script;          /* The script or program on this machine, or NULL. */
    char *folder;          /* Where a project is looked for from. */
    bool installs_project; /* It is started as a Python module or entry point. */

    char *command; /* In the image. */
    StrList args;
    char *cwd; /* NULL for the workspace. */
} Payload;

/* The payload needs clearing either way. */
int payload_make(const Policy *policy, Payload *ret, Error *err);
void payload_clear(Payload *payload);
