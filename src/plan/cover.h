/* Putting a guard on a path of the host, wherever a mount shows that path.
 *
 * A guard is a mount itself, so it needs something to stand on: for a path that does not exist
 * there is no guard, since a placeholder would change the user's folder. */
#pragma once

#include "plan/planner.h"

typedef enum {
    HIDE_UNLESS_NAMED, /* A well-known credential: a grant of it, or of a part of it, wins. */
    HIDE_ALWAYS,       /* The policy says so: grants in it are dropped. */
    HIDE_OWN,          /* mcpcage's own: a grant in it is an error. */
} HideStrength;

int cover_hide(Planner *planner, const Resolved *path, HideStrength strength, const char *why,
               Error *err);

/* Keeps the source of the read-only bind `guard` read-only inside writable mounts. */
void cover_protect(Planner *planner, const Mount *guard);

bool cover_is_writable(const Planner *planner, const char *path);

/* The first link on the way that the server could swap for something else, or NULL. */
const char *cover_replaceable_link(const Planner *planner, const Resolved *path);
