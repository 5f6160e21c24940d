/* Finding the server's program, and the least of the host that it needs in order to run. */
#pragma once

#include "plan/resolve.h"

typedef struct {
    const char *command;
    const StrList *args;
    const char *cwd;         /* Real path that relative paths start at. */
    const char *home;        /* Real path of the caller's home folder. */
    const char *search_path; /* The PATH to search. */
    const StrList *granted;  /* Real paths that the user granted, and so vouches for. */
    const Territory *territory;
} ProgramQuery;

typedef struct {
    Resolved path;      /* Shown read-only at `real`, with the links on the way. */
    const char *reason; /* For `explain`: "the command", "its interpreter", ... */
    bool is_project;    /* The user's own files, so searched for credentials like a grant. */
} ProgramPart;

typedef struct {
    ProgramPart *items;
    size_t count;
} ProgramParts;

typedef struct {
    char *executable;    /* The absolute path to execute, with its links unresolved. */
    ProgramParts parts;  /* They may overlap, or lie in the system folders. */
    StrList search_path; /* The folders of PATH inside, in order. */
    StrList env;         /* NAME=VALUE that a version manager needs inside. */
    StrList warnings;    /* What was left out on purpose, each with the grant that would add it. */
    bool needs_cwd;      /* The command or its script was named by a relative path. */
} Program;

/* The error's code is ENOENT if the command or its interpreter was not found, and EACCES if it
 * cannot be executed. Any other code is a refusal. */
int program_find(const ProgramQuery *query, Program *ret, Error *err);
void program_clear(Program *program);
