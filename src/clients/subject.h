/* Which server a command line starts. Pure. */
#pragma once

#include "base/strlist.h"

typedef enum {
    SUBJECT_SERVER,
    SUBJECT_SHELL_LINE, /* As in `sh -c LINE`, whose arguments are out of sight. */
    SUBJECT_CONTAINER,  /* `docker run` or `podman run`. */
    SUBJECT_ESCAPE,     /* It needs what no sandbox has, as sudo, ssh and `docker exec` do. */
} SubjectKind;

typedef struct {
    SubjectKind kind;
    char *name;   /* Of its package, module or program. */
    StrList args; /* The server's own, as far as they can be told from its launcher's. */
} Subject;

/* Whether it is named as a container engine. */
bool command_is_engine(const char *command);

/* `words` is the command and its arguments. */
Subject subject_read(const StrList *words);
void subject_clear(Subject *subject);

#define AUTO_SUBJECT __attribute__((cleanup(subject_clear)))
