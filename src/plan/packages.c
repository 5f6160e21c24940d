/* An install's folders. They come after the guards, which hide the rest of the store. */
#include "base/cleanup.h"
#include "base/text.h"
#include "plan/planner.h"

static int show(Planner *planner, const char *path, bool writable, Error *err)
{
    const PackageView *package = &planner->policy->package;
    AUTO_RESOLVED Resolved folder = {0};

    if (resolve_path(&(Territory){0}, path, &folder, err) < 0)
        return -1;
    if (!folder.exists || !text_equal(folder.real, path))
        return error_set(err, ENOENT, "%s is missing, or is a link", path);

    /* Unlike a part of the program, a grant stays read-only inside a writable one. */
    Mount mount = mount_of(&folder, package->write.count ? ROLE_GRANT : ROLE_PROGRAM,
                           "its installed packages");

    mount.writable = writable;
    mounts_put(planner->mounts, &mount);
    return 0;
}

int plan_packages(Planner *planner, Error *err)
{
    const PackageView *package = &planner->policy->package;

    for (size_t i = 0; i < package->read.count; i++)
        if (show(planner, package->read.items[i], false, err) < 0)
            return -1;
    for (size_t i = 0; i < package->write.count; i++)
        if (show(planner, package->write.items[i], true, err) < 0)
            return -1;
    return 0;
}
