/* What the user asked for, as plain data: the flags, variables, config file and defaults merged.
 *
 * Paths are absolute and tidy, and hold no "..". Their links are not resolved, and they need not
 * exist: that is the plan's job. An `origin` tells the user where an item was written, such as
 * "--read" or "config.yaml:12:7". Limits and timeouts may be UNLIMITED. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/strlist.h"
#include "base/units.h"
#include "policy/container/extras.h"
#include "policy/host_rule.h"

typedef struct {
    char *source;
    char *target; /* NULL for the same path as outside. */
    char *origin;
} PathRule;

typedef struct {
    PathRule *items;
    size_t count;
} PathRules;

typedef struct {
    char *name;
    char *value; /* NULL passes on the caller's value. */
    char *origin;
    char *file; /* Set instead of `name` for an env file, which the plan reads. */
} EnvRule;

/* Lowest precedence first, so a later rule replaces an earlier one of the same name. */
typedef struct {
    EnvRule *items;
    size_t count;
} EnvRules;

typedef struct {
    uint16_t *items;
    size_t count;
} Ports;

typedef struct {
    PathRules read, write, hide, sockets;
    char *workspace; /* NULL for the server's own folder in the store. */
    uint64_t tmp_size;
    bool fuse;
} FilesystemPolicy;

typedef enum {
    NETWORK_FULL,
    NETWORK_NONE,
    NETWORK_PARTIAL
} NetworkMode;

typedef struct {
    NetworkMode mode;
    HostRules allowed_hosts, denied_hosts;
    Ports allowed_ports, publish;
    bool deny_local;
    bool has_callback; /* Follows requiresOAuth: a port may be published while the server runs. */
} NetworkPolicy;

typedef enum {
    ENFORCEMENT_BEST,
    ENFORCEMENT_KERNEL,
    ENFORCEMENT_WATCHDOG
} Enforcement;

typedef struct {
    uint64_t millicpus;
    uint64_t memory, memory_reservation, swap; /* Bytes. A reservation of 0 is none. */
    uint64_t io_read, io_write;                /* Bytes per second. */
    uint64_t pids, open_files;
    int nice;
    Enforcement enforcement;
} LimitsPolicy;

typedef struct {
    uint64_t startup_ms, request_ms, lifetime_ms, login_ms;
} TimeoutsPolicy;

typedef struct {
    StrList allow, deny;
    char *profile; /* The path of an OCI profile, or NULL. */
} SeccompPolicy;

typedef struct {
    StrList allow, deny;   /* Globs. */
    bool allows_only_some; /* `allow` was given, if only as an empty list. */
    bool pin;
} ToolsPolicy;

static inline bool tools_are_guarded(const ToolsPolicy *tools)
{
    return tools->allows_only_some || tools->deny.count > 0 || tools->pin;
}

typedef struct {
    bool is_set;
    bool has_gid;
    uid_t uid;
    gid_t gid;
} UserPolicy;

typedef enum {
    ISOLATION_BUBBLEWRAP,
    ISOLATION_FIREJAIL,
    ISOLATION_LANDLOCK,
    ISOLATION_CONTAINER,
    ISOLATION_NONE,
    ISOLATION_COUNT
} Isolation;

typedef enum {
    ENGINE_AUTO,
    ENGINE_PODMAN,
    ENGINE_DOCKER
} EngineChoice;

typedef enum {
    PULL_MISSING,
    PULL_ALWAYS,
    PULL_NEVER
} Pull;

typedef struct {
    Isolation type;
    bool applies;     /* applySandboxing. Once merged, it only repeats what `type` says. */
    StrList fallback; /* Names; isolation_order reads them. */
    char *image, *platform;
    EngineChoice engine;
    Pull pull;
    LineExtras line;
} IsolationPolicy;

typedef enum {
    INSTALL_NETWORK_PUBLIC,
    INSTALL_NETWORK_NONE
} InstallNetwork;

typedef struct {
    bool as_typed;
    InstallNetwork network;
    uint64_t timeout_ms;
    char *pnpm_store, *uv_cache; /* NULL for those in the store. */
} InstallPolicy;

/* No option sets this: src/packages does, for an installed server and for an install's steps. */
typedef struct {
    StrList read, write; /* Real paths, mostly in the store, that are shown where they are. */
    StrList argv;        /* If there is one, it runs in place of the command. */
    char *bin_folder;    /* Goes first on PATH, or is NULL. */
} PackageView;

typedef struct Policy {
    char *name;
    char *command; /* NULL for an image's own entry point. */
    StrList args;
    char *cwd; /* NULL lets the plan choose. */
    char *profile;
    IsolationPolicy isolation;
    UserPolicy user;
    char *hostname;
    EnvRules env;
    FilesystemPolicy filesystem;
    NetworkPolicy network;
    LimitsPolicy limits;
    TimeoutsPolicy timeouts;
    SeccompPolicy seccomp;
    ToolsPolicy tools;
    InstallPolicy install;
    PackageView package;
    bool bind_low_ports; /* `capabilities` holds NET_BIND_SERVICE. */
    bool requires_oauth, opens_browser;
    bool allow_unsafe;
    bool verbose;

    StrList warnings; /* What was asked for and has no effect, to be shown to the user. */
    StrList *origins; /* For each option, the origin of its value or of each of its items. */

    char *home; /* The caller's. */
    char *store;
    char *default_store;
    char *config_file;   /* The one that was read, or NULL. */
    char *config_folder; /* Where the default config file is looked for. */
} Policy;
