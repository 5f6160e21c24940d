/* A `docker run` or `podman run` line, read as the settings that it stands for. */
#pragma once

#include "policy/level.h"
#include "policy/policy.h"

typedef struct {
    Level level;        /* All that an option of ours can say. */
    Level command;      /* The entry point and the arguments, which take the line's place. */
    LineExtras *extras; /* Borrowed. */
    StrList *warnings;  /* Borrowed. */

    const char *engine;
    char origin[48]; /* Of the option being read, such as "docker run -v". */
    uint64_t memory, memory_and_swap;
} Line;

/* How many of `args` say "run", or 0 where the command is no such line. */
size_t line_prefix_length(const char *command, const StrList *args);

/* No error shows a variable's value. Call line_clear whether or not this succeeds. */
int line_read(const char *command, const StrList *args, Line *line, Error *err);
void line_clear(Line *line);

/* Blanks each -e NAME=VALUE, where `argv` is such a line. */
void line_blank_values(int argc, char **argv);

/* For the readers of single options. */
void line_set(Line *line, const char *key, const char *text);
int line_read_size(const char *text, uint64_t *ret, Error *err);

/* line_options.c */
typedef struct {
    const char *name;
    char letter;
    bool is_switch;
    int (*read)(Line *line, const char *value, Error *err); /* May be NULL, as may the next two. */
    const char *key;     /* The option of ours that takes the value as it is. */
    const char *refusal; /* What to do instead of using it. */
} LineOption;

extern const LineOption LINE_OPTIONS[]; /* Ended by a NULL name. */

/* line_mounts.c */
int line_read_volume(Line *line, const char *value, Error *err);
int line_read_mount(Line *line, const char *value, Error *err);
int line_read_tmpfs(Line *line, const char *value, Error *err);
