/* Where and how a client starts one entry, as far as that can be known without the client. */
#pragma once

#include "clients/entry.h"

typedef struct {
    const Location *location;
    const Entry *entry;
    const char *home;
    const char *workspace; /* The project's folder, or NULL where the entry is for any project. */
    char *cwd;             /* Where the client starts the command, or NULL if that varies. */
    bool is_trusted;       /* The user wrote the file, and not whoever made a repository. */
} Site;

Site site_make(const Location *location, const Entry *entry, const char *home,
               bool trusts_projects);
void site_clear(Site *site);

#define AUTO_SITE __attribute__((cleanup(site_clear)))

/* The length of the client's placeholder at `text`, or 0 if none starts there. */
size_t placeholder_length(const Client *client, const char *text);
bool has_placeholder(const Client *client, const char *text);

/* `text` as the client would expand it now, or NULL where only the client can tell. */
char *site_expand(const Site *site, const char *text);

/* Whether it holds a placeholder other than that for the project's folder. */
bool site_text_may_vary(const Site *site, const char *text);

/* Whether a placeholder decides the last component of the path `text`, or where that begins. */
bool site_name_may_vary(const Site *site, const char *text);

/* The absolute path that `text` stands for, or NULL where only the client can tell. */
char *site_path(const Site *site, const char *text);

/* Whether `text` is a path that starts at the client's working folder. */
bool site_path_is_relative(const Site *site, const char *text);

/* Whether the entry's `cwd` is other than the project's folder. Not every client obeys it, and an
 * env file is not looked for there. */
bool site_starts_elsewhere(const Site *site);

/* Whether the real path `real` is in the project that the file is part of. */
bool site_project_holds(const Site *site, const char *real);
