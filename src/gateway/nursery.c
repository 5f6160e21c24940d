#include "gateway/nursery.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "limits/cgroup/offer.h"

enum {
    ENTRIES_MAX = 1 << 20
};

/* A killed worker leaves the cgroups of its run within its own. Locks protect the living. */
static void sweep(const char *folder)
{
    AUTO_STRLIST StrList names = {0};
    Error ignored;

    (void)dir_list(AT_FDCWD, folder, ENTRIES_MAX, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *inner = path_join(folder, names.items[i]);

        if (text_starts_with(names.items[i], "mcpcage-"))
            cgroup_folder_sweep(inner, NULL);
    }
    cgroup_folder_sweep(folder, NULL);
}

int nursery_open(Nursery *nursery, Error *err)
{
    AUTO_OWN_CGROUPS OwnCgroups own = {0};
    Offer offer = {0};
    bool wanted[CONTROLLER_COUNT];

    own_cgroups_find(&own);
    if (own.v2 && delegation_is_possible(own.v2))
        offer_add_v2(&offer, own.v2, MEANS_CGROUP_V2);
    if (!offer_has(&offer, MEANS_CGROUP_V2))
        return 0;
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        wanted[each] = offer.controllers[each] == MEANS_CGROUP_V2;
    sweep(own.v2);
    if (delegation_begin(own.v2, wanted, &nursery->delegation, err) < 0)
        return -1;
    nursery->folder = TAKE_PTR(own.v2);
    return 0;
}

void nursery_close(Nursery *nursery)
{
    if (!nursery->folder)
        return;
    sweep(nursery->folder);
    delegation_end(&nursery->delegation);
    free(TAKE_PTR(nursery->folder));
}

int nursery_make(const Nursery *nursery, const char *name, CgroupFolder **ret, Error *err)
{
    *ret = NULL;
    return nursery->folder ? cgroup_folder_make(nursery->folder, name, ret, err) : 0;
}

void nursery_release(const Nursery *nursery, CgroupFolder *cgroup)
{
    bool is_left = cgroup && unlinkat(cgroup->parent_fd, cgroup->name, AT_REMOVEDIR) < 0;

    cgroup_folder_free(cgroup);
    if (is_left)
        sweep(nursery->folder);
}
