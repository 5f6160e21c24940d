#include "limits/cgroup/delegation.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "limits/kernel_file.h"

static bool is_hierarchy_root(int fd)
{
    return faccessat(fd, "cgroup.type", F_OK, 0) < 0;
}

static bool holds_only_us(int fd)
{
    KernelFile members;
    char us[32];

    text_format(us, sizeof us, "%d\n", getpid());
    return kernel_file_read(fd, "cgroup.procs", &members) && text_equal(members.text, us);
}

/* systemd resets the controllers of a unit that it has not delegated, which would lift limits. */
static bool belongs_to_systemd(const char *folder, int fd)
{
    if (access("/run/systemd/system", F_OK) < 0)
        return false;
    if (is_hierarchy_root(fd))
        return true;
    if (!text_ends_with(folder, ".service") && !text_ends_with(folder, ".scope") &&
        !text_ends_with(folder, ".slice"))
        return false;
    if (fgetxattr(fd, "user.delegate", NULL, 0) > 0 ||
        fgetxattr(fd, "trusted.delegate", NULL, 0) > 0)
        return false;
    /* Older versions set no mark. But the system's manager gives a unit to a user only to delegate
     * it, whereas all the units of a user's manager are that user's. */
    return geteuid() == 0 || strstr(folder, "/user@");
}

bool delegation_is_possible(const char *folder)
{
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd >= 0 && faccessat(fd, ".", W_OK, 0) == 0 &&
           faccessat(fd, "cgroup.subtree_control", W_OK, 0) == 0 &&
           faccessat(fd, "cgroup.procs", W_OK, 0) == 0 && !belongs_to_systemd(folder, fd) &&
           (is_hierarchy_root(fd) || holds_only_us(fd));
}

static int pass_on(int fd, char sign, Controller controller, Error *err)
{
    char change[16];

    text_format(change, sizeof change, "%c%s", sign, controller_name(controller));
    return file_write_existing(fd, "cgroup.subtree_control", change, err);
}

static int divide(const char *folder, const bool wanted[CONTROLLER_COUNT], Delegation *delegation,
                  Error *err)
{
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return error_errno(err, "cannot open it");
    if (!is_hierarchy_root(fd) &&
        (cgroup_folder_make(folder, "supervisor", &delegation->leaf, err) < 0 ||
         file_write_existing(delegation->leaf->fd, "cgroup.procs", "0", err) < 0))
        return -1;
    for (Controller each = 0; each < CONTROLLER_COUNT; each++) {
        if (wanted[each] && pass_on(fd, '+', each, err) < 0)
            return -1;
        delegation->enabled[each] = wanted[each];
    }
    return 0;
}

int delegation_begin(const char *folder, const bool wanted[CONTROLLER_COUNT], Delegation *ret,
                     Error *err)
{
    Delegation delegation = {0};

    if (divide(folder, wanted, &delegation, err) < 0) {
        delegation_end(&delegation);
        return error_wrap(err, "cannot divide the cgroup %s", folder);
    }
    *ret = delegation;
    return 0;
}

/* The leaf holds the supervisor and its helpers, and any of them may be the caller. */
static bool empty_leaf(const CgroupFolder *leaf)
{
    AUTO_STRLIST StrList pids = {0};
    KernelFile members;
    Error failure;

    if (!kernel_file_read(leaf->fd, "cgroup.procs", &members))
        return false;
    strlist_split(&pids, members.text, "\n");
    for (size_t i = 0; i < pids.count; i++)
        if (file_write_existing(leaf->parent_fd, "cgroup.procs", pids.items[i], &failure) < 0 &&
            failure.code != ESRCH)
            return false;
    return true;
}

void delegation_end(Delegation *delegation)
{
    Error ignored;

    /* In the hierarchy's root the controllers stay on: other runs depend on them. */
    if (!delegation->leaf)
        return;
    for (Controller each = 0; each < CONTROLLER_COUNT; each++)
        if (delegation->enabled[each])
            (void)pass_on(delegation->leaf->parent_fd, '-', each, &ignored);
    if (empty_leaf(delegation->leaf))
        cgroup_folder_remove(delegation->leaf);
    delegation_abandon(delegation);
}

void delegation_abandon(Delegation *delegation)
{
    cgroup_folder_free(delegation->leaf);
    *delegation = (Delegation){0};
}
