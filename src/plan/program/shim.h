/* Version managers' shims. A shim would need its manager, settings and every installed version
 * inside, so the tool that it would choose is worked out from those settings and run instead. */
#pragma once

#include "plan/program/finder.h"

bool shim_is_at(const char *path);

/* The path of the shim that a program's links lead to or through, or NULL. */
char *shim_behind_links(const Found *program);

/* Leaves `ret` empty if the settings choose the system's tool, or none. */
int shim_resolve(Finder *finder, const Found *from, const char *path, Found *ret, Error *err);

/* For the files that know each manager. */
enum {
    SHIM_MAX_VERSIONS = 16
};

typedef struct {
    Finder *finder;
    const Found *from;
    const char *root; /* The manager's folder. */
    const char *name; /* The tool's. */
    Found *ret;
    Error *err;
} ShimQuery;

/* Whether a word from a settings file can stand in a path without leading elsewhere. */
bool shim_word_is_safe(const char *word);

/* Sets query->ret to the tool in an install folder, if it is there. `settings`, which may be NULL,
 * chose that folder. */
int shim_try_install(const ShimQuery *query, const Found *settings, const char *install);

/* The same for `version` below `folder`, or else the newest version that starts with it. */
int shim_try_version(const ShimQuery *query, const Found *settings, const char *folder,
                     const char *version);

int shim_not_installed(const ShimQuery *query, const char *version, const char *source);

int shim_resolve_tool_versions(const ShimQuery *query, bool is_mise);
int shim_resolve_volta(const ShimQuery *query);
