/* The installs in the store:
 *
 *   STORE/packages/ID/tree          the packages; all that a server sees
 *   STORE/packages/ID/work          while it is being made
 *   STORE/packages/ID/install.json  written last and removed first: with it, the install is whole
 *   STORE/packages/ID/lock          shared by whoever makes or runs it; removing it takes all of it
 *
 * An install is made at its final path, since builds write that path into their files. */
#pragma once

#include <stdbool.h>

#include "base/strlist.h"
#include "packages/record.h"
#include "policy/runner.h"

#define PACKAGES_FOLDER "packages"
#define INSTALL_RECORD "install.json"

/* The shared caches in the store, by RunnerTool. */
extern const char *const CACHE_FOLDERS[RUNNER_UV + 1];

typedef struct {
    char *id;
    char *folder, *tree; /* Real paths. */
    int fd, lock_fd;
    json_t *record; /* NULL until it is whole. */
} Install;

#define INSTALL_NONE ((Install){.fd = -1, .lock_fd = -1})
#define AUTO_INSTALL __attribute__((cleanup(install_close)))

/* `store` is a real path, here and below. */
int installs_list(const char *store, StrList *ids, Error *err);

/* Holds a whole install. Returns 1, or 0 if there is none or it is being removed, or -1. */
int install_open(const char *store, const char *id, Install *ret, Error *err);

/* Makes and holds an empty one, with a name that begins like `stem`. */
int install_create(const char *store, const char *stem, Install *ret, Error *err);
int install_finish(Install *install, json_t *record, Error *err);

/* Holds an install alone, whole or not. Returns 1, or 0 if it is in use or gone, or -1. */
int install_seize(const char *store, const char *id, Install *ret, Error *err);
bool install_is_in_use(const char *store, const char *id);

/* The name under which an install's sandboxes run. The caller frees it. */
char *install_server_name(const Install *install);
int install_remove_server(const char *store, const Install *install, Error *err);

/* For one that was created or seized. */
int install_remove(const char *store, const Install *install, Error *err);

/* Removes what killed installs have left. */
void installs_sweep(const char *store);

/* Closes *to, and hands *from over to it. */
void install_move(Install *to, Install *from);
void install_close(Install *install);

/* Tries one byte of STORE/packages/.lock: F_RDLCK or F_WRLCK. Installers share LOCK_CACHES, and
 * each takes one of the other bytes for what it installs. Fails with EAGAIN where it is taken. */
enum {
    LOCK_CACHES
};
int installs_open_lock(const char *store, int *ret_fd, Error *err);
bool installs_try_lock(int fd, off_t byte, short type);
