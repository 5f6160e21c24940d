/* The sandbox's file tree, as a list of things at paths. At most one thing stands at each path. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "plan/resolve.h"

typedef enum {
    MOUNT_BIND,   /* The host's file or folder `source`. */
    MOUNT_COPY,   /* A copy of the host's small file `source`, which is cheaper than a bind. */
    MOUNT_TEXT,   /* A file that holds the text `source`. */
    MOUNT_LINK,   /* A link that says `source`. */
    MOUNT_FOLDER, /* An empty folder. */
    MOUNT_MASK,   /* An empty folder or an unreadable file, over the host's `source`. */
    MOUNT_TMPFS,
    MOUNT_PROC,
    MOUNT_DEV,
    MOUNT_VOLUME, /* The container engine's volume `source`. */
} MountKind;

typedef enum {
    ROLE_SYSTEM,
    ROLE_PRIVATE, /* Made for this run, and gone with it. */
    ROLE_STATE,   /* The server's own home and workspace in the store. */
    ROLE_PROGRAM, /* Inferred, not asked for. */
    ROLE_GRANT,
    ROLE_PROTECTED, /* Read-only inside a writable grant. */
    ROLE_HIDDEN,
    ROLE_ANCHOR, /* A folder bound onto itself, since a mount point cannot be renamed away. */
} MountRole;

typedef struct {
    MountKind kind;
    MountRole role;
    char *target; /* In a list, only mounts_move may change it. */
    char *source;
    char *why; /* For `explain`: the origin of a grant, or the reason for the rest. */
    bool is_folder;
    bool writable;
    bool opens_sockets; /* The host's unix sockets in it may be connected to. */
    bool is_implied;    /* Granted as an entry of its folder, not by its own name. */
    uint64_t size;      /* Of a tmpfs. */
    dev_t device;       /* What a bind was seen to be, for the check from inside; else 0. */
    ino_t inode;
} Mount;

typedef struct {
    Mount *items;
    size_t count;
    size_t *by_target; /* The items' indexes, in the order of their targets. */
} Mounts;

/* Adds a copy of `mount`, in place of whatever has its target. Pointers into the list go stale. */
void mounts_put(Mounts *mounts, const Mount *mount);
void mounts_move(Mounts *mounts, Mount *mount, const char *target); /* Sorts the list too. */
void mounts_remove(Mounts *mounts, size_t index);
void mounts_clear(Mounts *mounts);

/* Puts each folder before what it holds. */
void mounts_sort(Mounts *mounts);

/* A read-only bind of a path that exists, at the same path, for the caller to adjust and put. */
Mount mount_of(const Resolved *source, MountRole role, const char *why);

/* Makes the way to `path` lead where it does on the host: adds its links, and the folders that
 * ".." steps out of. plan_layout drops those that turn out to be there already. */
void mounts_add_way(Mounts *mounts, const Resolved *path, MountRole role);

Mount *mounts_at(const Mounts *mounts, const char *target);

/* The innermost mount that `target` lies below, or NULL where that is the sandbox's root. */
const Mount *mounts_holder(const Mounts *mounts, const char *target);

/* The mount at `target`, or else its holder. */
const Mount *mounts_covering(const Mounts *mounts, const char *target);

/* A bind of the host's own files, as opposed to the server's state. */
static inline bool mount_is_host_bind(const Mount *mount)
{
    return mount && mount->kind == MOUNT_BIND && mount->role != ROLE_STATE;
}

/* Where `mount` would show the host's `path`, or NULL if its source does not hold that. */
char *mount_place_of(const Mount *mount, const char *path);

/* The host's path that is seen at `target`, or NULL. */
char *mounts_host_path(const Mounts *mounts, const char *target);

/* A mount through which the host's `path` is seen, or NULL. */
const Mount *mounts_showing(const Mounts *mounts, const char *path);

/* Whether the host's `path` is seen at that same path. */
bool mounts_show_in_place(const Mounts *mounts, const char *path);
