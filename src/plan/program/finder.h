/* The state of one search for a program, and the rule that keeps a server from steering it.
 *
 * The search goes from file to file: a command names an interpreter, which names a library, and so
 * on. A server may have written any of those files that lie in its territory. So each Found carries
 * the territories that had a say in finding it, and may lie only within those, in the system
 * folders, in a grant, or in a runtime that no server could write. Nothing is ever executed. */
#pragma once

#include "plan/program.h"

typedef struct {
    const ProgramQuery *query;
    Program program;
    StrList visited; /* Keys of the work that is done, so that circles end. */
    unsigned tries;  /* How many optional paths have been looked at. */
    char *module;    /* The Python module that the server starts with, if that is known. */
} Finder;

typedef struct {
    char *named; /* The absolute path that led to it. */
    Resolved path;
    StrList areas; /* The territories that had a say, and its own. */
} Found;

typedef struct {
    Found *items;
    size_t count;
} FoundList;

/* Moves `found` to the end of the list, and leaves it empty. */
void found_list_take(FoundList *list, Found *found);
void found_clear(Found *found);
bool found_is_file(const Found *found);
bool found_is_folder(const Found *found);

#define AUTO_FOUND __attribute__((cleanup(found_clear)))

/* Resolves an absolute path that the file `from` named; NULL stands for the user. The error's code
 * is ENOENT if it does not exist, and EPERM if it may not be shown. */
int finder_reach(Finder *finder, const Found *from, const char *path, Found *ret, Error *err);

/* The same for what the program may do without: a refusal becomes a warning. */
bool finder_try(Finder *finder, const Found *from, const char *path, Found *ret);

/* Reads a small file that `from` named, and sets `ret` to it. NULL if that cannot be done. */
char *finder_read(Finder *finder, const Found *from, const char *path, Found *ret);

/* Adds a part, unless it is in view already. */
void finder_show(Finder *finder, const Found *found, const char *reason, bool is_project);
void finder_show_path(Finder *finder, const Found *from, const char *path, const char *reason);

/* Makes `path` a link to `target` inside. */
void finder_show_as_link(Finder *finder, const char *path, const Found *target, const char *reason);

/* Whether the real path is in the system folders or in a part. */
bool finder_shows(const Finder *finder, const char *real);
bool finder_is_granted(const Finder *finder, const char *real);

/* Counts one optional look-up. False, with a warning, once there have been too many. */
bool finder_may_try(Finder *finder);

/* True once for each task and path, and never after too many. */
bool finder_first_visit(Finder *finder, const char *task, const char *path);

void finder_warn(Finder *finder, const char *format, ...) __attribute__((format(printf, 2, 3)));
void finder_leave_out(Finder *finder, const char *real, const char *why);
