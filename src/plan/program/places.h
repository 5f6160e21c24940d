/* Which places inference must stay out of, and small questions about the disk. */
#pragma once

#include "plan/program.h"

/* In the system folders and not in /usr/local: put there by root, and in need of nothing else. */
bool place_is_distribution(const char *real);

/* Holds credentials or servers' data, or belongs to the kernel. Nothing in it is shown. */
bool place_is_private(const ProgramQuery *query, const char *real);

/* A folder that holds unrelated things, such as /opt or ~/.local. It is never shown whole. */
bool place_is_shared(const ProgramQuery *query, const char *real);

/* Shared, or an application's settings, which a stray package.json does not make a project. */
bool place_is_broad(const ProgramQuery *query, const char *real);

/* The nearest folder, from the real path `start` upwards and short of a broad one, that has one of
 * `markers`. Returns the path of the marker, or NULL. */
char *place_find_marker(const ProgramQuery *query, const char *start, const char *const *markers);

/* Replaces *folder by its parent. False, with no change, at the root. */
bool place_go_up(char **folder);

bool place_has(const char *folder, const char *name);

/* Adds the paths in `folder` whose names match the shell pattern, oldest version first. It looks at
 * a bounded number of entries. `type` is a DT_ value that they must have, or DT_UNKNOWN for any. */
void place_list(const char *folder, const char *pattern, unsigned char type, StrList *paths);

/* Opens for reading the very file that was resolved, if it is a regular one. -1 otherwise. */
int place_open_file(const Resolved *file);

/* The caller's XDG folder `variable`, or `fallback` below the home folder. */
char *place_from_variable(const ProgramQuery *query, const char *variable, const char *fallback);
