/* One install, from the lock to the pin.
 *
 * A download has the user's registry settings and the shared caches, and runs nothing of a package.
 * A build runs packages' code, and has neither. Each step of either kind is a sandbox of its own.
 */
#pragma once

#include "base/notice.h"
#include "packages/installs.h"
#include "packages/request.h"
#include "packages/settings.h"
#include "packages/watch.h"

typedef enum {
    GOAL_PINNED, /* Keep the pinned versions, if there are any. */
    GOAL_NEWEST,
} Goal;

/* What a download or a build from source found. */
typedef struct {
    char *package, *version; /* The server's own. */
    char *bin_folder;        /* Below the tree. */
    char *default_bin;       /* Or NULL. */
    StrList contents;        /* Each package, with its version. */
    StrList env;             /* NAME=PATH below the tree, for the server. */
    StrList unbuilt;         /* The packages whose scripts npm would not run. */
    bool is_from_source;     /* So its versions do not tell what it holds. */
    bool needs_runtime;      /* It works only with the runtime that it was made for. */
} Findings;

typedef struct {
    const Request *request;
    Goal goal;
    const Notifier *notifier;
    Watch watch;
    Settings settings;
    Install install;
    const Install *outdated; /* The pinned one, to be made again for another runtime; or NULL. */
    Findings found;
    StrList warnings;      /* Those of the steps' supervisors that have been passed on. */
    bool lacks_host_rules; /* The back end cannot filter hosts. */
    bool has_settled_network;
} Installer;

/* The two halves of an ecosystem's install. `fetch` fills the tree and the findings. */
typedef struct {
    int (*fetch)(Installer *installer, Error *err);
    int (*build)(Installer *installer, Error *err);
} Ecosystem;

extern const Ecosystem NODE_ECOSYSTEM, PYTHON_ECOSYSTEM;

/* The error's code where it turns out that only the runner itself can run this line. */
#define INSTALL_NOT_POSSIBLE ENOEXEC

/* Holds the install that the server is pinned to for this request. Returns 1, 0 or -1. */
int installer_open_pinned(const Request *request, Install *ret, Error *err);

/* Whether the runtime is the one that the install was made for. */
bool installer_fits_runtime(const Request *request, const Install *install);

/* Installs and pins, unless that has been done meanwhile. `server_fd` is STORE/servers/NAME.
 * On failure, `ret_status` is what `run` exits with. */
int installer_run(const Request *request, Goal goal, bool has_client, int server_fd,
                  const Notifier *notifier, Install *ret, int *ret_status, Error *err);

/* Makes the folder `name` in the install's work folder afresh, and gives its path. */
int installer_scratch(const Installer *installer, const char *name, char **ret, Error *err);
int installer_write(const char *folder, const char *name, const char *text, Error *err);
int installer_empty_tree(Installer *installer, Error *err);

/* The cache for a download: the shared one, unless the server has registry settings of its own. */
int installer_cache(const Installer *installer, char **ret, Error *err);
