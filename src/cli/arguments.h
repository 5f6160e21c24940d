/* The arguments of the commands that take no policy. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/strlist.h"

/* A flag, and where it goes: `on` for a switch, `value`, or `values` if it may be repeated. */
typedef struct {
    const char *name;
    bool *on;
    const char **value;
    StrList *values;
} Flag;

typedef struct {
    const char *command;
    const Flag *flags;    /* Ended by a NULL name. */
    const char **operand; /* Where the one operand goes; NULL if there is none. */
    const char *missing;  /* The complaint if it is left out; NULL if it may be. */
} Syntax;

/* Returns false for wrong usage, having said what is wrong. */
bool arguments_read(const Syntax *syntax, int argc, char **argv);

/* The same for a command that takes any number of operands. */
bool arguments_read_many(const Syntax *syntax, int argc, char **argv, StrList *operands);

/* Takes the switch `name` out of arguments that are otherwise those of `run`. */
bool arguments_take_switch(int *argc, char **argv, const char *name);

/* The exit status of a command whose work gave `result`. Prints the error, if there was one. */
int exit_status_of(int result, const Error *err);
