#include "limits/cgroup/offer.h"

#include <fcntl.h>
#include <sys/sysinfo.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "limits/cgroup/delegation.h"
#include "limits/cgroup/scope.h"
#include "limits/cgroup/settings.h"
#include "limits/kernel_file.h"

static bool has_file(const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);

    return access(path, F_OK) == 0;
}

void offer_add_v2(Offer *offer, const char *folder, Means means)
{
    AUTO_FREE char *path = path_join(folder, "cgroup.controllers");
    KernelFile list;

    if (!kernel_file_read(AT_FDCWD, path, &list))
        return;
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        if (word_is_listed(list.text, controller_name(each)))
            offer->controllers[each] = means;
    if (offer->controllers[CONTROLLER_IO] == means && !host_shows_disks())
        offer->controllers[CONTROLLER_IO] = MEANS_NONE;
    /* The root of the hierarchy has neither file, and tells nothing. */
    if (offer->controllers[CONTROLLER_MEMORY] == means)
        offer->counts_swap = has_file(folder, "memory.swap.max") || !has_file(folder, "memory.max");
}

static void add_v2(const OwnCgroups *own, Offer *offer)
{
    if (delegation_is_possible(own->v2))
        offer_add_v2(offer, own->v2, MEANS_CGROUP_V2);
    if (offer_has(offer, MEANS_CGROUP_V2))
        return;

    AUTO_FREE char *manager = scope_manager_cgroup(own->v2_mount);

    offer_add_v2(offer, manager, MEANS_SYSTEMD);
    if (offer_has(offer, MEANS_SYSTEMD) && !scope_is_possible())
        offer_withdraw(offer, MEANS_SYSTEMD);
}

static void add_v1(const OwnCgroups *own, Controller controller, Offer *offer)
{
    const char *folder = own->v1[controller];

    if (!folder || access(folder, W_OK | X_OK) < 0)
        return;
    /* A kernel can have these two controllers without their means of throttling. */
    if (controller == CONTROLLER_CPU && !has_file(folder, "cpu.cfs_quota_us"))
        return;
    if (controller == CONTROLLER_IO &&
        !(has_file(folder, "blkio.throttle.read_bps_device") && host_shows_disks()))
        return;
    if (controller == CONTROLLER_MEMORY)
        offer->counts_swap = has_file(folder, "memory.memsw.limit_in_bytes");
    offer->controllers[controller] = MEANS_CGROUP_V1;
}

void offer_find(const OwnCgroups *own, Offer *ret)
{
    struct sysinfo host;

    *ret = (Offer){.host_has_swap = sysinfo(&host) < 0 || host.totalswap > 0};
    if (own->v2)
        add_v2(own, ret);
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        add_v1(own, each, ret);
}

bool offer_has(const Offer *offer, Means means)
{
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        if (offer->controllers[each] == means)
            return true;
    return false;
}

void offer_withdraw(Offer *offer, Means means)
{
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        if (offer->controllers[each] == means)
            offer->controllers[each] = MEANS_NONE;
}
