/* How `wrap` would confine one entry. */
#pragma once

#include "clients/grants.h"

/* Decides on a grant that has a `doubt`. */
typedef bool GrantJudge(void *context, const Site *site, const Grant *grant);

typedef struct {
    char *obstacle; /* Why the entry cannot be wrapped, or NULL. If set, nothing else counts. */
    char *name;
    StrList flags;          /* Those after --name. */
    char *subject;          /* The package or program that picked the profile. */
    const Profile *profile; /* NULL where none is for it. */
    json_t *policy;         /* From trial_describe; NULL where only the client can tell. */
    StrList warnings;
} Proposal;

void proposal_make(const Site *site, const Profiles *profiles, GrantJudge *judge, void *context,
                   Proposal *proposal);
void proposal_clear(Proposal *proposal);

#define AUTO_PROPOSAL __attribute__((cleanup(proposal_clear)))
