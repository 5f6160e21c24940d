/* What a server may do with the host's files, where it has no file tree of its own.
 *
 * The innermost rule around a path decides. Landlock cannot say that: a right on a folder holds for
 * all that is below it. So on a folder with a narrower rule inside, such as a repository with its
 * hooks, the kernel is given only what holds for all of it. The mediator supplies the rest. */
#pragma once

#include "init/init.h"

enum {
    ALL_RIGHTS = ALLOW_READ | ALLOW_WRITE | ALLOW_DEVICES | ALLOW_SOCKETS
};

typedef struct {
    const char *path;
    uint64_t rights; /* ALLOW_* */
    uint64_t kernel; /* Those that Landlock gives for everything below. */
    bool is_folder;
} Rule;

typedef struct {
    Rule *items; /* Each folder comes before what it holds. */
    size_t count;
    uint64_t withheld; /* The rights that some rule has, and Landlock does not give it. */
    int ways;          /* Where init makes its stand-ins for folders. */
} Access;

/* Checks the job's paths, confines init itself to what it may do for the server, and makes the
 * server's Landlock ruleset. */
int access_set_up(const Job *job, Access *ret, int *ret_ruleset, Error *err);

/* The rule that decides about the real path `path`. Where there is none, one without rights. */
const Rule *access_rule(const Access *access, const char *path);

/* Whether a rule is at `path` or below it, so that moving it would take a guard off. */
bool access_is_pinned(const Access *access, const char *path);
