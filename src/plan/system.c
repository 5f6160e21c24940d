#include "plan/system.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"

static const char *const SYSTEM_FOLDERS[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store",
};

bool system_covers(const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(SYSTEM_FOLDERS); i++)
        if (path_is_within(path, SYSTEM_FOLDERS[i]))
            return true;
    return false;
}

bool system_is_kernel_tree(const char *path)
{
    return path_is_within(path, "/proc") || path_is_within(path, "/sys") ||
           (path_is_within(path, "/dev") && !text_starts_with(path, "/dev/shm/"));
}

static void add_private(Planner *planner, MountKind kind, const char *target, const char *why)
{
    mounts_put(planner->mounts,
               &(Mount){.kind = kind,
                        .role = ROLE_PRIVATE,
                        .target = (char *)target,
                        .why = (char *)why,
                        .is_folder = true,
                        .writable = kind == MOUNT_TMPFS,
                        .size = kind == MOUNT_TMPFS ? planner->policy->filesystem.tmp_size : 0});
}

int plan_system(Planner *planner, Error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(SYSTEM_FOLDERS); i++) {
        AUTO_RESOLVED Resolved folder = {0};

        if (resolve_path(planner->territory, SYSTEM_FOLDERS[i], &folder, err) < 0)
            return -1;
        if (folder.exists && !folder.escape)
            planner_show(planner, &folder, ROLE_SYSTEM, "the system");
    }
    return plan_private(planner, err);
}

int plan_private(Planner *planner, Error *err)
{
    (void)err;
    add_private(planner, MOUNT_PROC, "/proc", "its own processes");
    add_private(planner, MOUNT_DEV, "/dev", "null, zero, full, random, urandom, tty and pts");
    add_private(planner, MOUNT_TMPFS, "/dev/shm", "filesystem.tmpSize");
    add_private(planner, MOUNT_TMPFS, "/tmp", "filesystem.tmpSize");
    return 0;
}
