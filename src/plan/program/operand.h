/* Which argument of an interpreter or a runner is its script. Nothing here looks at the disk.
 *
 * A server's own arguments often name private files, so this errs towards finding nothing. */
#pragma once

#include "base/strlist.h"
#include "plan/program/language.h"

typedef enum {
    OPERAND_NONE,
    OPERAND_SCRIPT,
    OPERAND_MODULE,  /* python -m NAME */
    OPERAND_COMMAND, /* uv run NAME, where NAME is no known interpreter */
    OPERAND_TASK,    /* npm start, npm run NAME */
} OperandKind;

/* The strings belong to the arguments. */
typedef struct {
    OperandKind kind;
    Language language;
    const char *value;
    bool is_doubtful;      /* It may be the value of an unknown option, or a subcommand. */
    bool under_uv;         /* `uv run` starts it. */
    const char *directory; /* Where the runner changes to first, or NULL. */
    const char *project;   /* uv's --project, or NULL. */
} Operand;

/* `name` is the command as the user typed it, without its folder. What that links to must not
 * count, or a server could turn its own argument into a script by replacing the command. */
Operand operand_find(const char *name, char *const *args, size_t count);
