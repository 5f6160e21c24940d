/* One level of precedence, such as the flags or a server's entry: its settings, still as text. */
#pragma once

#include "base/error.h"
#include "policy/options.h"

typedef enum {
    SOURCE_BUILT_IN,
    SOURCE_FILE,
    SOURCE_VARIABLES,
    SOURCE_FLAGS,
} Source;

/* A scalar's value, or one item of a list. */
typedef struct {
    const Option *option;
    char *text;   /* NULL stands for a list that was written as empty. */
    char *second; /* A grant's target or a variable's value, or NULL. */
    char *origin;
} Setting;

typedef struct {
    Setting *items;
    size_t count;
    Source source;
    const char *folder; /* Real path that relative paths start at; NULL for the working folder. */
    bool keeps_references; /* ${VAR} is marked as policy/reference.h says, and not looked up. */
} Level;

/* Adds a setting as it is. `text` and `second` may be NULL. */
void level_add_pair(Level *level, const Option *option, const char *text, const char *second,
                    const char *origin);

/* Adds what a user typed, splitting "80,443" into items and NAME=VALUE into its halves. */
void level_add(Level *level, const Option *option, const char *text, const char *origin);

/* The last setting of an option, or NULL. */
const Setting *level_find(const Level *level, const Option *option);

/* The place of the highest level that sets `key`, or `count` if none does. */
size_t level_with(const Level *const *levels, size_t count, const char *key);

/* Puts the setting's origin before the error's message. Gives -1. */
int level_blame(const Level *level, const Setting *setting, Error *err);
void level_clear(Level *level);

#define AUTO_LEVEL __attribute__((cleanup(level_clear)))

/* The argument that stands where a server's name would. */
typedef struct {
    const char *text;   /* NULL where there is none. */
    bool may_be_secret; /* It could be meant as a flag's value, as in `--env TOKEN VALUE`. */
    bool is_last;
} Operand;

/* Reads the arguments of `run`, and blanks the value of each `--env NAME=VALUE` in them. Where it
 * fails, it has still done both as far as the arguments can be understood. */
int level_from_flags(int argc, char **argv, Level *level, Operand *operand, Error *err);

int level_from_variables(Level *level, Error *err);
