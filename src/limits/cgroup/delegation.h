/* Making our own v2 cgroup fit to have limited children.
 *
 * Apart from the hierarchy's root, a cgroup that passes controllers on can hold no processes. So
 * the supervisor steps aside into a leaf, which is possible only if nobody else is in the cgroup.
 */
#pragma once

#include "base/error.h"
#include "limits/cgroup/folder.h"
#include "limits/cgroup/hierarchy.h"

typedef struct {
    CgroupFolder *leaf; /* Where the supervisor went, or NULL. */
    bool enabled[CONTROLLER_COUNT];
} Delegation;

/* Whether `folder`, our own v2 cgroup, is ours to divide. */
bool delegation_is_possible(const char *folder);

/* Passes on the `wanted` controllers. On failure everything is as it was. */
int delegation_begin(const char *folder, const bool wanted[CONTROLLER_COUNT], Delegation *ret,
                     Error *err);

/* Puts the cgroup back as it was, once the children are gone. */
void delegation_end(Delegation *delegation);

/* Only frees, for a cgroup that systemd will remove whole. */
void delegation_abandon(Delegation *delegation);
