/* Which controllers the kernel of this host can be asked for, and how. Looking changes nothing. */
#pragma once

#include "limits/cgroup/hierarchy.h"

typedef struct {
    Means controllers[CONTROLLER_COUNT]; /* MEANS_NONE where there is no way to get one. */
    bool counts_swap;                    /* The memory controller can limit swap. */
    bool host_has_swap;
} Offer;

void offer_find(const OwnCgroups *own, Offer *ret);

bool offer_has(const Offer *offer, Means means);
void offer_withdraw(Offer *offer, Means means);

/* Marks the controllers that the v2 cgroup `folder` has as got by `means`. */
void offer_add_v2(Offer *offer, const char *folder, Means means);
