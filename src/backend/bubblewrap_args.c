#include "backend/bubblewrap_args.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "backend/instructions.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/init_protocol.h"

#define ADD(args, ...) add_all(args, (const char *const[]){__VA_ARGS__, NULL})

static void add_all(StrList *args, const char *const *words)
{
    for (; *words; words++)
        strlist_add(args, *words);
}

static int add_bind(const Stage *stage, size_t index, StrList *args, Error *err)
{
    const Mount *mount = &stage->plan->mounts.items[index];
    AUTO_FREE char *source = NULL;

    if (stage_source(stage, index, &source, err) < 0)
        return -1;
    ADD(args, mount->writable ? "--bind" : "--ro-bind", source, mount->target);
    return 0;
}

static int add_file(const Stage *stage, const Mount *mount, StrList *args, Error *err)
{
    AUTO_CLOSE int fd = -1;

    if (mount->kind == MOUNT_COPY)
        fd = open_no_links(AT_FDCWD, mount->source, O_RDONLY | O_NONBLOCK, 0);
    else if (memory_file(mount->source, strlen(mount->source), &fd, err) < 0)
        return -1;
    if (fd < 0 || fcntl(fd, F_SETFD, 0) < 0)
        return error_errno(err, "cannot pass on %s", mount->target);
    if (!stage->makes_tmpfs)
        ADD(args, "--perms", "0644");
    /* --file writes in place, which is for the sandbox's own root alone. */
    ADD(args, mounts_holder(&stage->plan->mounts, mount->target) ? "--ro-bind-data" : "--file");
    strlist_addf(args, "%d", take_fd(&fd));
    ADD(args, mount->target);
    return 0;
}

static int add_tmpfs(const Stage *stage, size_t index, StrList *args, Error *err)
{
    const Mount *mount = &stage->plan->mounts.items[index];

    if (mount->size != UNLIMITED && stage->makes_tmpfs)
        return add_bind(stage, index, args, err);
    if (mount->size != UNLIMITED) {
        ADD(args, "--perms", "1777", "--size");
        strlist_addf(args, "%" PRIu64, mount->size);
    }
    ADD(args, "--tmpfs", mount->target);
    return 0;
}

/* In the server's own folders, the store has made the links and folders. */
static bool is_in_state(const Mounts *mounts, const Mount *mount)
{
    const Mount *holder = mounts_holder(mounts, mount->target);

    return holder && holder->role == ROLE_STATE;
}

static int add_mount(const Stage *stage, size_t index, StrList *args, Error *err)
{
    const Mounts *mounts = &stage->plan->mounts;
    const Mount *mount = &mounts->items[index];

    switch (mount->kind) {
    case MOUNT_BIND:
        return add_bind(stage, index, args, err);
    case MOUNT_COPY:
    case MOUNT_TEXT:
        return add_file(stage, mount, args, err);
    case MOUNT_TMPFS:
        return add_tmpfs(stage, index, args, err);
    case MOUNT_LINK:
        if (!is_in_state(mounts, mount))
            ADD(args, "--symlink", mount->source, mount->target);
        break;
    case MOUNT_FOLDER:
        if (!is_in_state(mounts, mount))
            ADD(args, "--dir", mount->target);
        break;
    case MOUNT_MASK:
        if (mount->is_folder)
            ADD(args, "--tmpfs", mount->target);
        else /* This bind forbids devices, so opening the file fails. */
            ADD(args, "--ro-bind", "/dev/null", mount->target);
        break;
    case MOUNT_VOLUME:
        return error_set(err, ENOTSUP, "only a container can have a volume");
    case MOUNT_PROC:
        ADD(args, "--proc", mount->target);
        break;
    case MOUNT_DEV:
        if (stage->devices[0])
            ADD(args, "--dev-bind", stage->devices, mount->target);
        else
            ADD(args, "--dev", mount->target);
        if (stage->plan->policy->filesystem.fuse)
            ADD(args, "--symlink", "null", "/dev/fuse");
        break;
    }
    return 0;
}

/* Last, since mount points are made in them. */
static void add_sealing(const Stage *stage, StrList *args)
{
    for (size_t i = 0; i < stage->plan->mounts.count; i++) {
        const Mount *mount = &stage->plan->mounts.items[i];

        /* A staged /dev is read-only already, and this would disable its nodes. */
        if (mount_needs_sealing(stage->plan, mount) &&
            !(mount->kind == MOUNT_DEV && stage->devices[0]))
            ADD(args, "--remount-ro", mount->target);
    }
    ADD(args, "--remount-ro", "/");
}

int bubblewrap_args(const Stage *stage, StrList *args, Error *err)
{
    const Plan *plan = stage->plan;

    ADD(args, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts",
        "--unshare-cgroup");
    if (plan->policy->network.mode != NETWORK_FULL)
        ADD(args, "--unshare-net");
    ADD(args, "--as-pid-1", "--cap-drop", "ALL", "--hostname", plan->policy->hostname, "--chdir",
        "/");
    ADD(args, "--uid");
    strlist_addf(args, "%d", SANDBOX_ID);
    ADD(args, "--gid");
    strlist_addf(args, "%d", SANDBOX_ID);
    for (size_t i = 0; i < plan->mounts.count; i++)
        if (add_mount(stage, i, args, err) < 0)
            return -1;
    add_sealing(stage, args);
    return 0;
}
