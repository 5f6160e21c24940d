/* The system calls that name a path, for `learn`: init holds them, and the recorder reads them and
 * lets each go on unchanged. No decision rests on what it read, so a race does no harm. */
#pragma once

#include "base/error.h"

typedef enum {
    PATH_CALL_OPEN,     /* The flags follow the path. */
    PATH_CALL_OPEN_HOW, /* A pointer to them does. */
    PATH_CALL_CREATE,
    PATH_CALL_STAT, /* Its AT_* flags are at `flags`. */
    PATH_CALL_LSTAT,
    PATH_CALL_EXECUTE,
    PATH_CALL_CHANGE, /* Of a file's size or attributes. */
    PATH_CALL_MKDIR,
    PATH_CALL_NAME,    /* Makes or removes a name. */
    PATH_CALL_RENAME,  /* The second path follows the first, in the same form. */
    PATH_CALL_CONNECT, /* `path` is a socket address, and its size follows. */
} PathCallKind;

typedef struct {
    int number;
    PathCallKind kind;
    int folder, path, flags; /* Which arguments these are; -1 for none. */
} PathCall;

/* NULL for a call that is not held. */
const PathCall *path_call_find(int number);

/* Makes these calls wait for the listener, in this process and all that it starts. What another
 * filter refuses stays refused. Once the listener is closed, they fail. */
int path_calls_hold(int *ret_listener, Error *err);
