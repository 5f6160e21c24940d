/* What a server's arguments and variables say that it needs. */
#pragma once

#include "clients/site.h"
#include "clients/subject.h"
#include "plan/mounts.h"
#include "policy/profile.h"

typedef struct {
    const char *flag;
    char *value;       /* With the client's placeholders. NULL for a switch. */
    char *real;        /* The path that it now leads to, or NULL. */
    const char *doubt; /* Why it must not be given without a question, or NULL. */
    bool is_relative;
} Grant;

typedef struct {
    Grant *items;
    size_t count;
    StrList warnings;
    char *obstacle; /* Why the server cannot be given what it needs, or NULL. */
} Grants;

/* By the rules of the profile, and of those that it extends. */
void grants_from_profile(const Site *site, const Subject *subject, const Profile *profile,
                         Grants *grants);

/* For a server without a profile: each path that it is told of, unless `seen` shows it anyway.
 * `seen` may be NULL. */
void grants_guess(const Site *site, const Subject *subject, const Mounts *seen, Grants *grants);

void grants_clear(Grants *grants);

/* For the two above. A guess is dropped in silence where it is no path. */
void grants_add_path(const Site *site, const char *text, ArgumentGrant kind, bool is_guess,
                     Grants *grants);
void grants_add_socket(const Site *site, const char *path, Grants *grants);

/* Adds a grant unless it is there already, and gives it. */
Grant *grants_add(Grants *grants, const char *flag, const char *value);
