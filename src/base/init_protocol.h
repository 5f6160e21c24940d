/* What the supervisor and mcpcage-init say to each other over their control socket.
 *
 *   supervisor                            init
 *   InitSettings, with INIT_FD_*   ->     checks the sandbox from inside
 *                                  <-     READY with READY_FD_*, or FAILED
 *   GO                             ->     starts the server
 *                                  <-     STARTED, or FAILED
 *   SIGNAL_*                       ->
 *                                  <-     EXITED
 *
 * Init exits when the socket closes, and the whole tree dies with it; see init/family.h.
 * Both programs come from one build, which INIT_PROTOCOL_VERSION and the sizes confirm. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
    INIT_PROTOCOL_VERSION = 2
};
enum {
    SANDBOX_ID = 1000
}; /* The server's uid and gid. */

/* Nothing that a user wrote travels in arguments or variables, where other users could read it. */
enum {
    INIT_FD_INPUT,
    INIT_FD_OUTPUT,
    INIT_FD_ERRORS,
    INIT_FD_ARGV, /* Strings, each with its NUL. */
    INIT_FD_ENV,
    INIT_FD_PATHS,
    INIT_FD_EXPECTED, /* One InitExpected for each of those paths. */
    INIT_FD_SECCOMP,  /* A BPF program. */
    INIT_FD_COUNT,
};

enum {
    READY_FD_PROC,
    READY_FD_TMP,
    READY_FD_SHM,
    READY_FD_NETWORK,
    READY_FD_MOUNTS,
    READY_FD_SYSV_SHM, /* These two are /dev/null where the kernel has no such file. */
    READY_FD_INIT_IO,
    READY_FD_COUNT,
    READY_FD_OBSERVED = READY_FD_COUNT, /* Only with is_observed: a seccomp listener. */
};

#define INIT_NAMESPACES                                     \
    {                                                       \
        "user", "mnt", "pid", "ipc", "uts", "cgroup", "net" \
    }
enum {
    INIT_NAMESPACE_COUNT = 7
};

/* The folders in a run's scratch folder: for /tmp, for /dev/shm, and for init itself. */
#define SCRATCH_TMP "tmp"
#define SCRATCH_SHM "shm"
#define SCRATCH_WAYS "ways"

/* With this argument, init only prints which PID namespace it is in. */
#define INIT_TELL_NAMESPACE "--namespace"

/* With these, it connects to the socket whose path follows; or it gives a new volume to the
 * server's user. */
#define INIT_CONNECT "--connect="
#define INIT_GIVE "--give"

typedef enum {
    SANDBOX_MOUNTED,    /* A file tree of its own, with init as PID 1. */
    SANDBOX_JAILED,     /* firejail's namespaces, around the host's file tree. */
    SANDBOX_LANDLOCKED, /* No namespace at all. */
    SANDBOX_OPEN,       /* No confinement at all. */
} SandboxKind;

typedef struct {
    uint32_t version;
    SandboxKind kind;
    uint64_t host_namespaces[INIT_NAMESPACE_COUNT]; /* Inodes to differ from; 0 for a shared one. */
    uint32_t uid, gid;                              /* Who it must be, in a file tree of its own. */
    bool in_container;     /* That tree is an image, whose links are followed. */
    bool shares_processes; /* In spite of that tree, init is not PID 1. */
    uint64_t open_files;
    int nice;
    int landlock_abi;
    bool owns_devices;    /* The server is the host's root, so /dev's nodes must be read-only. */
    bool forbids_network; /* There is no namespace to do that. */
    bool is_observed;     /* For `learn`: see base/path_calls.h. */
    uint64_t most_tasks;  /* A bound for a fork bomb between two looks of the watchdog. */
    char scratch[PATH_MAX];
    char executable[PATH_MAX];
    char cwd[PATH_MAX];
} InitSettings;

typedef enum {
    EXPECT_READ_ONLY = 1 << 0, /* The mount is read-only. */
    EXPECT_OTHER = 1 << 1,     /* The file is not the one given: it has been covered. */
    ALLOW_READ = 1 << 2,       /* These are for Landlock. */
    ALLOW_WRITE = 1 << 3,
    ALLOW_DEVICES = 1 << 4,
    ALLOW_SOCKETS = 1 << 5,
    EXPECT_WRITABLE = 1 << 6,
    MAY_BE_ABSENT = 1 << 7,
} InitPathFlags;

typedef struct {
    uint64_t device, inode; /* 0 for any. */
    uint64_t max_size;      /* Of its file system; 0 for any. */
    uint64_t flags;
} InitExpected;

typedef enum {
    INIT_GO,
    INIT_SIGNAL_SERVER,
    INIT_SIGNAL_GROUP, /* The server's process group, as a terminal would. */
    INIT_SIGNAL_TREE,
} InitOrderKind;

typedef struct {
    InitOrderKind kind;
    int signal;
} InitOrder;

typedef enum {
    INIT_READY,
    INIT_STARTED,
    INIT_FAILED,
    INIT_EXITED
} InitReportKind;

typedef struct {
    InitReportKind kind;
    int status; /* FAILED: what `run` exits with. EXITED: the server's wait status. */
    Error error;
} InitReport;
