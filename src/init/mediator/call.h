/* One call that waits for its answer, and ways to look at what it names. Private to this folder. */
#pragma once

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/stat.h>

#include "init/mediator/mediator.h"

/* A handler gives the call's result, a negated errno, or this. */
enum {
    PASS_ON = -5000
};

/* Older calls are brought into the form of their newest kin: `open` gets the arguments of
 * `openat`, `rmdir` those of `unlinkat`, and so on. */
typedef struct {
    const Mediator *mediator;
    uint64_t id;
    pid_t thread; /* Init is its tracer, so this number stays its own while init is busy. */
    int number;
    uint64_t args[7];
} Call;

typedef long Handler(const Call *call);

Handler handle_open, handle_mkdir, handle_mknod, handle_symlink, handle_unlink, handle_rename,
    handle_link;
Handler handle_chmod, handle_chown, handle_times, handle_truncate, handle_set_xattr,
    handle_remove_xattr;
Handler handle_kill, handle_own_process, handle_own_thread, handle_kin, handle_owner;
Handler handle_socket, handle_bind, handle_connect;

/* When the filter holds a call. */
typedef enum {
    HOLD_ALWAYS,
    HOLD_BY_ARGUMENTS, /* filter.c has the conditions. */
    HOLD_FOR_OTHERS,   /* Unless its first argument is 0, for the caller itself. */
    HOLD_WITHOUT_SCOPES,
    HOLD_WITHOUT_UNIX_PATHS,
    HOLD_IF_WITHHELD, /* Only where Landlock withholds a right to write. */
} Hold;

typedef struct {
    int number;
    Hold hold;
    Handler *handle;
    /* A letter for each argument of the newest form: the digit of the call's own argument, or
     * c for AT_FDCWD, e for AT_EMPTY_PATH, n for AT_SYMLINK_NOFOLLOW, r for AT_REMOVEDIR, w for
     * creat's flags, - for 0. NULL takes them as they are. */
    const char *form;
} Mediated;

extern const Mediated MEDIATED[]; /* Ends with a NULL handler. */

/* Both return 0 or a negated errno. */
int call_read(const Call *call, uint64_t address, void *bytes, size_t size);
int call_read_text(const Call *call, uint64_t address, char *text, size_t size);

/* The number after `key` in /proc/PID/FILE, or -1. */
long proc_field(int proc_fd, pid_t pid, const char *file, const char *key, int base);
long call_status(const Call *call, const char *key, int base);
bool is_traced_by_us(const Call *call, pid_t pid);

/* For a call that creates a file. */
void call_adopt_umask(const Call *call);

/* Gives the caller a copy of `fd`: as the call's result, or in place of its descriptor `number`. */
long call_give_fd(const Call *call, int fd, bool closes_on_exec);
long call_replace_fd(const Call *call, int number, int fd, bool closes_on_exec);

static inline long result_of(long returned)
{
    return returned < 0 ? -errno : returned;
}

/* A path as the caller gave it. */
typedef struct {
    int folder; /* The caller's descriptor, or AT_FDCWD. */
    char text[PATH_MAX];
    bool is_redirected; /* It was below /dev/shm, so the kernel would not find the same. */
} Name;

/* A file, or the place for one. */
typedef struct {
    int fd;           /* O_PATH: of the file, or of the place's folder. */
    const char *leaf; /* Of a place. It points into the Name. */
    char path[PATH_MAX];
    const Rule *rule;
} Spot;

void spot_close(Spot *spot);

#define AUTO_SPOT __attribute__((cleanup(spot_close)))
#define SPOT_NONE \
    {             \
        .fd = -1  \
    }

/* These return 0 or a negated errno. spot_of_file takes AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
int name_read(const Call *call, uint64_t folder, uint64_t address, Name *ret);
int spot_of_file(const Call *call, const Name *name, int flags, Spot *ret);
int spot_of_place(const Call *call, const Name *name, Spot *ret);

typedef struct {
    char text[48];
} Handle;

/* A path by which init reaches what its own descriptor `fd` holds. */
Handle handle_of(int fd);

/* Serves an `open` below /proc, and passes on any other. */
long open_in_proc(const Call *call, const Name *name, int flags);

/* Serves an `open` of a folder without rights that holds something with some. */
long open_way(const Call *call, const char *folder, int flags);
