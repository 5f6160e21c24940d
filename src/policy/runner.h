/* Command lines that fetch a package and run it: npx, npm exec, pnpm dlx, uvx and uv tool run.
 * Pure: nothing here looks at the disk. */
#pragma once

#include "base/strlist.h"

typedef enum {
    RUNNER_NONE, /* The command is none of these. */
    RUNNER_NPM,
    RUNNER_PNPM,
    RUNNER_UV,
} RunnerTool;

typedef enum {
    SPEC_REGISTRY,
    SPEC_URL, /* Of an archive. */
    SPEC_GIT,
    SPEC_PATH, /* A local archive or folder. */
} SpecKind;

typedef struct {
    SpecKind kind;
    char *text;    /* As `npm install` or `uv tool install` takes it. */
    char *name;    /* Without version or extras. NULL where only the source knows it. */
    char *version; /* The version, range or tag that was asked for, or NULL. */
    char *path;    /* For SPEC_PATH, and a git repository on this machine. It may be relative. */
} PackageSpec;

typedef struct {
    PackageSpec *items;
    size_t count;
} PackageSpecs;

typedef struct {
    RunnerTool tool;
    char *why_not; /* Why the form is not understood, or NULL. If set, only `tool` counts. */

    PackageSpecs specs; /* At least one. The first is the server's; then --package and --with. */
    char *bin;          /* The program to run. NULL for the one that the npm package names. */
    StrList args;       /* The server's own. */
    StrList options;    /* For the installer: --name or --name=value. May hold credentials. */
} Runner;

Runner runner_parse(const char *command, const StrList *args);
void runner_clear(Runner *runner);

#define AUTO_RUNNER __attribute__((cleanup(runner_clear)))

static inline bool runner_is_understood(const Runner *runner)
{
    return runner->tool != RUNNER_NONE && !runner->why_not;
}

/* "npm", "pnpm" or "uv". */
const char *runner_tool_name(RunnerTool tool);
