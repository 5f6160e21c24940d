/* The clients that mcpcage knows: where each keeps its servers, and how it spells them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef enum {
    SYNTAX_JSON, /* The client refuses a trailing comma. */
    SYNTAX_JSONC,
    SYNTAX_TOML,
} FileSyntax;

/* The placeholders that a client expands. */
enum {
    EXPANDS_BRACED = 1 << 0,    /* ${V}, ${V:-default} */
    EXPANDS_BARE = 1 << 1,      /* $V */
    EXPANDS_ENV = 1 << 2,       /* ${env:V} */
    EXPANDS_EDITOR = 1 << 3,    /* ${workspaceFolder}, ${userHome}, ${input:id}, and any other */
    EXPANDS_NO_DOLLAR = 1 << 4, /* {env:V}, {file:path} */
};

typedef struct {
    const char *id;
    FileSyntax syntax;
    unsigned expands;
    const char *key;   /* Of the map of servers. */
    const char *inner; /* The key of a map in an entry that may hold the command, or NULL. */
    bool has_cwd, has_env_file;
    bool has_projects; /* Also projects.PATH.KEY. */
    bool may_nest;     /* Also KEY.servers. */
    bool writes_back;  /* While it runs, it may save an old copy of its file. */

    /* Patterns for glob(3). One that starts with "~/" is in the home folder, "$NAME/" in the folder
     * that a variable names, and any other in the XDG config folder. */
    const char *user_files[8];
    const char *project_files[5];
} Client;

extern const Client clients[];
extern const size_t client_count;

int client_by_id(const char *id, const Client **ret, Error *err);

typedef struct {
    const Client *client;
    char *path;    /* Absolute. */
    char *project; /* The real path of the project that the file is part of, or NULL. */
} Location;

typedef struct {
    Location *items;
    size_t count;
} Locations;

/* The files that exist: the user's, and those of the project in the working folder. With `file`,
 * that one alone. `client` and `file` may be NULL. */
int locations_find(const Client *client, const char *file, Locations *ret, Error *err);
void locations_clear(Locations *locations);

/* For a project's file, whose real path is `real`: another name by which another client finds it
 * there, or NULL. The caller frees it. */
char *location_find_other_reader(const Location *location, const char *real);
