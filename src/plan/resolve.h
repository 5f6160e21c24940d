/* Following paths on a host where servers have written.
 *
 * A server can leave a link wherever it may write, now or in an earlier run. Every path that
 * decides what a sandbox gets is resolved here, which records each link on the way and notices one
 * that leads out of the place where a server could have planted it. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/strlist.h"

typedef struct {
    StrList writable; /* Real paths that this run's server can write. */
    char *store;      /* Its real path. It remembers what earlier runs could write. */
} Territory;

/* Fails where the store's records cannot be looked up, and so would all seem absent. */
int territory_check(const Territory *territory, Error *err);

/* The innermost folder (or file) around the real path `path` that a server can write or once could;
 * NULL if there is none. The caller frees it. */
char *territory_around(const Territory *territory, const char *path);

/* The name, within the store, of the record that the real path `path` was writable. */
char *territory_record_name(const char *path);

typedef struct {
    char *path;    /* Where the link is; its folder is a real path. */
    char *content; /* What it says. */
} Link;

typedef struct {
    Link *items;
    size_t count;
} Links;

typedef struct {
    char *real; /* Without links. For a path that does not exist, where it would be. */
    bool exists;
    struct stat status;  /* Only if it exists. */
    Links links;         /* Those followed, in order. */
    StrList detours;     /* Real folders that ".." stepped out of. */
    const char *planted; /* The first link that lies in a server's territory, or NULL. */
    const char *escape;  /* The first of those whose territory does not hold `real`, or NULL. */
} Resolved;

/* Resolves an absolute path. That it does not exist is no error. */
int resolve_path(const Territory *territory, const char *path, Resolved *ret, Error *err);

/* The same, but a folder that cannot be entered is no error either: the path then counts as absent,
 * and *locked, which the caller frees, is set to that folder. */
int resolve_past_lock(const Territory *territory, const char *path, Resolved *ret, char **locked,
                      Error *err);

/* As resolve_path, but a missing path and a link that may have been planted are errors. */
int resolve_trusted(const Territory *territory, const char *path, Resolved *ret, Error *err);

void resolved_clear(Resolved *resolved);

#define AUTO_RESOLVED __attribute__((cleanup(resolved_clear)))
