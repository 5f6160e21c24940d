/* The stage of a Dockerfile that leaves the server in IMAGE_SERVER. Nothing else of it reaches the
 * image. Registry credentials are mounted for one step, and that step runs no package's code. */
#pragma once

#include "export/service.h"

typedef struct {
    char *base_image, *build_image; /* The defaults of those two arguments. */
    char *context;                  /* The folder to build in; NULL if nothing is copied. */
    const char *secret;             /* The id of the registry settings, or NULL. */
    StrList lines;
} BuildStage;

/* The stage needs clearing either way. */
int build_stage_make(Service *service, BuildStage *ret, Error *err);
void build_stage_clear(BuildStage *stage);

/* Adds a RUN that gives `words` to a shell script as "$@", so that nothing expands in them.
 * `flags` is empty or ends in a space, and `words` may be NULL. */
void run_line_add(StrList *lines, const char *flags, const char *script, const StrList *words);

/* For the kinds of payload, in build_packages.c and build_projects.c. */
int build_npm_package(Service *service, BuildStage *stage, Error *err);
int build_python_package(Service *service, BuildStage *stage, Error *err);
int build_project(Service *service, BuildStage *stage, Error *err);
int build_program(Service *service, BuildStage *stage, Error *err);

/* `version` is NULL for the default. */
void build_use_node(BuildStage *stage);
void build_use_python(BuildStage *stage, const char *version);

/* A step that gets the registry settings, and one that may run packages' code. */
void build_add_download(const Service *service, BuildStage *stage, const char *script,
                        const StrList *words);
void build_add_scripts(Service *service, BuildStage *stage, const char *script,
                       const StrList *words);

#define NPM_DOWNLOAD_OPTIONS \
    "--ignore-scripts --no-audit --no-fund --omit-lockfile-registry-resolved"

#define PIP_INSTALL \
    "python3 -Im pip --python bin/python --disable-pip-version-check install --no-cache-dir"

/* A source archive would run its setup code as it is downloaded. */
#define PIP_DOWNLOAD PIP_INSTALL " --only-binary=:all:"
