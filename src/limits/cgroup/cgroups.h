/* The cgroups of one run: one under v2, and one in each hierarchy under v1. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/steward.h"
#include "limits/cgroup/offer.h"

typedef struct Cgroups Cgroups;

Cgroups *cgroups_new(void);

/* Removes what dead runs left below our own cgroups. */
void cgroups_sweep(const OwnCgroups *own, const char *name);

/* Makes the cgroups for those `wanted` controllers that `offer` gets by `means`. Controllers that
 * turn out not to be there are taken off the offer, and then the call fails. */
int cgroups_make(Cgroups *cgroups, const OwnCgroups *own, Means means, Offer *offer,
                 const bool wanted[CONTROLLER_COUNT], const char *name, Error *err);

/* Takes over `fd`, the folder of a cgroup that is not ours to change or remove. */
void cgroups_borrow(Cgroups *cgroups, Controller controller, int fd);

/* The folder that has a controller's files, or -1. */
int cgroups_folder(const Cgroups *cgroups, Controller controller);

/* As limiter_fork and limiter_enter. */
pid_t cgroups_fork(Cgroups *cgroups);
int cgroups_enter(const Cgroups *cgroups, Error *err);

/* Has the steward keep their descriptors. */
void cgroups_enlist(const Cgroups *cgroups, Steward *steward);

void cgroups_remove(Cgroups *cgroups);

/* Takes NULL. */
void cgroups_free(Cgroups *cgroups);
