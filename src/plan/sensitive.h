/* Finding the paths that need a guard even inside a grant. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

enum {
    SEARCH_DEPTH = 3,
    SEARCH_FOLDERS = 20000,
    SEARCH_FINDS = 20000,
    SEARCH_ENTRIES = 1000000
};

/* The paths may be links, or lie in a locked folder. */
typedef struct {
    StrList credentials; /* To be hidden. */
    StrList runnable;    /* They make the host run code later: to be kept read-only. */
    StrList absent;      /* The same, where there is no file to protect. */
    StrList redirects;   /* A `commondir` where git makes none. */
    StrList sockets;     /* Of container engines. */
    StrList processes;   /* A chroot's /proc, or the like. */
    StrList locked;      /* Folders that could not be searched. */
    Error failure;       /* Why the last search could not list a folder, if that cut it short. */
} Sensitive;

/* Adds the well-known places in the home folder and in /etc. The credentials need not exist. */
void sensitive_add_known(const char *home, Sensitive *found);

/* The same for the names that count in any folder. */
void sensitive_add_names(const char *folder, Sensitive *found);

/* Adds one file as runnable or, with `if_absent`, as absent. Returns whether it was seen. */
bool sensitive_note_runnable(Sensitive *found, const char *folder, const char *name,
                             bool if_absent);

/* Searches `folder` and SEARCH_DEPTH levels of folders below it, following no link. It leaves out
 * the folders in `apart`, which get searches of their own, so that a flood in one of those takes
 * nothing from this one. Returns false if there was more than it may look at. */
bool sensitive_search(const char *folder, const StrList *apart, Sensitive *found);

/* By its name alone, wherever it is. */
bool sensitive_is_credential(const char *name);
bool sensitive_is_runnable(const char *name);
bool sensitive_is_engine_socket(const char *name);

/* Why a grant of this very path needs a yes, or NULL. It would lift the guards that hold inside a
 * wider one. */
const char *sensitive_doubt(const char *home, const char *real, bool writes);

/* The same in two steps, for many paths. */
void sensitive_resolve_known(const char *home, Sensitive *known);
const char *sensitive_doubt_among(const Sensitive *known, const char *real, bool writes);

void sensitive_clear(Sensitive *found);
