#include "backend/instructions.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/fdpass.h"
#include "base/file.h"
#include "base/init_protocol.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/container.h"

typedef struct {
    InitExpected *items;
    size_t count;
    StrList paths;
} Expectations;

static void expectations_clear(Expectations *all)
{
    free(all->items);
    strlist_clear(&all->paths);
}

static void expect(Expectations *all, const char *path, InitExpected expected)
{
    *LIST_APPEND(all) = expected;
    strlist_add(&all->paths, path);
}

bool mount_needs_sealing(const Plan *plan, const Mount *mount)
{
    /* An engine masks the parts of /proc that matter, and makes nodes that are not the host's. */
    if (plan->isolation == ISOLATION_CONTAINER)
        return false;
    /* A remount is slow, and Landlock forbids writing there too. It does not forbid chmod, and a
     * server that root started owns the files in /proc, capabilities or not. */
    if (mount->kind == MOUNT_PROC || mount->kind == MOUNT_DEV)
        return !plan->landlock_abi || (mount->kind == MOUNT_PROC && plan->host_uid == 0);
    return mount->kind == MOUNT_MASK && mount->is_folder;
}

static InitExpected expectation_of(const Plan *plan, const Mount *mount)
{
    InitExpected expected = {.flags = mount->writable ? ALLOW_WRITE : EXPECT_READ_ONLY};

    if ((mount->kind == MOUNT_PROC || mount->kind == MOUNT_DEV) &&
        !mount_needs_sealing(plan, mount))
        expected.flags = 0;

    if (mount->kind == MOUNT_BIND || mount->kind == MOUNT_MASK) {
        expected.device = mount->device;
        expected.inode = mount->inode;
    }
    expected.flags |= mount->kind == MOUNT_MASK ? EXPECT_OTHER : ALLOW_READ;
    expected.flags |= mount->kind == MOUNT_DEV ? ALLOW_DEVICES : 0;
    expected.flags |= mount->opens_sockets ? ALLOW_SOCKETS : 0;
    expected.max_size = mount->size == UNLIMITED ? 0 : mount->size;
    return expected;
}

static bool is_on_writable_mount(const char *path)
{
    struct statvfs status;

    return statvfs(path, &status) == 0 && !(status.f_flag & ST_RDONLY);
}

/* In the host's own tree, a mount stands for the rights on its path. */
static InitExpected rights_of(const Plan *plan, const Mount *mount)
{
    InitExpected rule = {.device = mount->device, .inode = mount->inode, .flags = ALLOW_READ};
    bool is_jailed = plan->isolation == ISOLATION_FIREJAIL;

    if (mount->kind == MOUNT_MASK)
        return (InitExpected){0};
    rule.flags |= mount->writable ? ALLOW_WRITE : 0;
    rule.flags |= mount->opens_sockets ? ALLOW_SOCKETS : 0;
    rule.flags |= mount->kind == MOUNT_DEV ? ALLOW_DEVICES : 0;
    rule.flags |= mount->kind == MOUNT_BIND ? 0 : EXPECT_OTHER;
    if (is_jailed && mount->writable && is_on_writable_mount(mount->target))
        rule.flags |= EXPECT_WRITABLE;
    /* firejail puts files of its own in /etc, and hides some of what is in / and the home folder.
     */
    if (is_jailed && (mount->role == ROLE_SYSTEM || mount->is_implied)) {
        rule.inode = mount->role == ROLE_SYSTEM ? 0 : rule.inode;
        rule.flags |= MAY_BE_ABSENT;
    }
    return rule;
}

static void list_rights(const Plan *plan, Expectations *all)
{
    for (size_t i = 0; i < plan->mounts.count; i++)
        if (plan->mounts.items[i].kind != MOUNT_LINK)
            expect(all, plan->mounts.items[i].target, rights_of(plan, &plan->mounts.items[i]));
}

static void list_expectations(const Plan *plan, Expectations *all)
{
    if (!plan_has_own_tree(plan)) {
        list_rights(plan, all);
        return;
    }

    InitPathFlags image = plan->isolation == ISOLATION_CONTAINER ? ALLOW_READ : 0;

    expect(all, "/", (InitExpected){.flags = EXPECT_READ_ONLY | image});
    expect(all, "/etc", (InitExpected){.flags = ALLOW_READ});
    for (size_t i = 0; i < plan->mounts.count; i++) {
        const Mount *mount = &plan->mounts.items[i];

        bool is_plain_file = mount->kind == MOUNT_COPY || mount->kind == MOUNT_TEXT;

        if (is_plain_file && path_is_within(mount->target, "/etc") &&
            !mounts_holder(&plan->mounts, mount->target))
            continue; /* The line on /etc speaks for these. */
        if (mount->kind != MOUNT_LINK && mount->kind != MOUNT_FOLDER)
            expect(all, mount->target, expectation_of(plan, mount));
    }
}

static SandboxKind kind_of(const Plan *plan)
{
    if (plan_has_own_tree(plan))
        return SANDBOX_MOUNTED;
    if (plan->isolation == ISOLATION_NONE)
        return SANDBOX_OPEN;
    return plan->isolation == ISOLATION_FIREJAIL ? SANDBOX_JAILED : SANDBOX_LANDLOCKED;
}

static bool has_own_namespace(const Plan *plan, const char *name)
{
    static const char *const of_firejail[] = {"mnt", "pid", "ipc", "uts", "net", NULL};

    if (plan->isolation == ISOLATION_CONTAINER)
        return container_has_namespace(plan, name);
    if (text_equal(name, "net") && plan->policy->network.mode == NETWORK_FULL)
        return false;
    return plan_has_own_tree(plan) ||
           (plan->isolation == ISOLATION_FIREJAIL && text_is_one_of(name, of_firejail));
}

static int fill_settings(const Plan *plan, InitSettings *settings, Error *err)
{
    static const char *const names[] = INIT_NAMESPACES;
    const Policy *policy = plan->policy;

    settings->version = INIT_PROTOCOL_VERSION;
    settings->kind = kind_of(plan);
    settings->in_container = plan->isolation == ISOLATION_CONTAINER;
    settings->shares_processes = container_shares(plan, SHARE_PROCESSES);
    settings->uid = settings->in_container ? plan->inside_uid : SANDBOX_ID;
    settings->gid = settings->in_container ? plan->inside_gid : SANDBOX_ID;
    settings->forbids_network =
        settings->kind == SANDBOX_LANDLOCKED && policy->network.mode != NETWORK_FULL;
    settings->most_tasks = policy->limits.pids == UNLIMITED ? UNLIMITED : 2 * policy->limits.pids;
    if (plan->scratch && !text_copy(settings->scratch, sizeof settings->scratch, plan->scratch))
        return error_set(err, ENAMETOOLONG, "the path of the store is too long");
    settings->open_files = policy->limits.open_files;
    settings->nice = policy->limits.nice;
    settings->landlock_abi = plan->landlock_abi;
    settings->is_observed = plan->is_observed;
    settings->owns_devices = plan->owns_devices;
    if (!text_copy(settings->executable, sizeof settings->executable, plan->executable) ||
        !text_copy(settings->cwd, sizeof settings->cwd, plan->cwd))
        return error_set(err, ENAMETOOLONG, "the path of the command or its folder is too long");
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO_FREE char *path = xasprintf("/proc/self/ns/%s", names[i]);
        struct stat own;

        if (!has_own_namespace(plan, names[i]))
            continue;
        if (stat(path, &own) < 0)
            return error_errno(err, "this kernel has no %s namespaces: %s", names[i], path);
        settings->host_namespaces[i] = own.st_ino;
    }
    return 0;
}

static int attach_bytes(Attachments *parts, const void *bytes, size_t size, Error *err)
{
    if (memory_file(bytes, size, &parts->fds[parts->count], err) < 0)
        return -1;
    parts->count++;
    return 0;
}

static int attach_strings(Attachments *parts, const StrList *list, Error *err)
{
    size_t size = 0;
    AUTO_FREE char *packed = strlist_pack(list, &size);
    int result = attach_bytes(parts, packed, size, err);

    explicit_bzero(packed, size);
    return result;
}

static int attach_all(const Plan *plan, const int stdio[3], Attachments *parts, Error *err)
{
    __attribute__((cleanup(expectations_clear))) Expectations expected = {0};
    AUTO_STRLIST StrList env = {0};

    for (; parts->count <= INIT_FD_ERRORS; parts->count++) {
        parts->fds[parts->count] = fcntl(stdio[parts->count], F_DUPFD_CLOEXEC, 0);
        if (parts->fds[parts->count] < 0)
            return error_errno(err, "cannot pass on the server's pipes");
    }
    for (size_t i = 0; i < plan->env.count; i++)
        strlist_addf(&env, "%s=%s", plan->env.items[i].name, plan->env.items[i].value);
    list_expectations(plan, &expected);

    /* In the order of INIT_FD_*. */
    if (attach_strings(parts, &plan->argv, err) < 0 || attach_strings(parts, &env, err) < 0 ||
        attach_strings(parts, &expected.paths, err) < 0 ||
        attach_bytes(parts, expected.items, expected.count * sizeof(InitExpected), err) < 0)
        return -1;
    return attach_bytes(parts, plan->seccomp.bpf, plan->seccomp.size, err);
}

int instructions_send(const Plan *plan, const int stdio[3], int control, Error *err)
{
    __attribute__((cleanup(attachments_close))) Attachments parts = {0};
    AUTO_FREE InitSettings *settings = xcalloc(1, sizeof *settings);

    if (fill_settings(plan, settings, err) < 0 || attach_all(plan, stdio, &parts, err) < 0)
        return -1;
    if (fdpass_send(control, settings, sizeof *settings, parts.fds, parts.count) < 0)
        return error_errno(err, "cannot instruct the sandbox");
    return 0;
}
