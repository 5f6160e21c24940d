#include "limits/cgroup/settings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "limits/kernel_file.h"

#define DISKS "/sys/block"

enum {
    USUAL_PERIOD_US = 100000,
    LONGEST_PERIOD_US = 1000000,
    SHORTEST_QUOTA_US = 1000,
    MOST_MILLICPUS = 100000000, /* More than any host has, and less than the kernel refuses. */
    MOST_PIDS = 4194304,
    MOST_DISKS = 65536,
    LEAST_DISK_RATE = 2
};

static int set_number(int fd, const char *file, uint64_t number, Error *err)
{
    char text[32];

    text_format(text, sizeof text, "%" PRIu64, number);
    return file_write_existing(fd, file, text, err);
}

static int set_cpus(int fd, bool v1, uint64_t millicpus, Error *err)
{
    uint64_t share = MIN(millicpus, MOST_MILLICPUS);
    bool tiny = share * USUAL_PERIOD_US / 1000 < SHORTEST_QUOTA_US;
    uint64_t period = tiny ? LONGEST_PERIOD_US : USUAL_PERIOD_US;
    uint64_t quota = share * period / 1000;
    char both[64];

    if (!v1) {
        text_format(both, sizeof both, "%" PRIu64 " %" PRIu64, quota, period);
        return file_write_existing(fd, "cpu.max", both, err);
    }
    if (set_number(fd, "cpu.cfs_period_us", period, err) < 0)
        return -1;
    /* v1 refuses a share above that of an outer cgroup, which then is the tighter limit. */
    return set_number(fd, "cpu.cfs_quota_us", quota, err) < 0 && err->code != EINVAL ? -1 : 0;
}

static int set_memory(int fd, bool v1, uint64_t bytes, Error *err)
{
    if (!v1)
        return set_number(fd, "memory.max", bytes, err);
    if (set_number(fd, "memory.limit_in_bytes", bytes, err) < 0)
        return -1;

    /* A new cgroup inherits a disabled OOM killer, under which a hog would hang for ever. */
    KernelFile control;

    if (kernel_file_read(fd, "memory.oom_control", &control) &&
        kernel_file_field(&control, "oom_kill_disable "))
        return set_number(fd, "memory.oom_control", 0, err);
    return 0;
}

static int set_swap(int fd, bool v1, const LimitsPolicy *policy, Error *err)
{
    const char *file = v1 ? "memory.memsw.limit_in_bytes" : "memory.swap.max";
    uint64_t bytes = v1 ? amount_add(policy->memory, policy->swap) : policy->swap;

    if (v1 && policy->swap == 0 && set_number(fd, "memory.swappiness", 0, err) < 0)
        return -1;
    return set_number(fd, file, MIN(bytes, INT64_MAX), err);
}

bool host_shows_disks(void)
{
    AUTO_CLOSEDIR DIR *dir = opendir(DISKS);

    for (const struct dirent *entry = NULL; dir && (entry = readdir(dir));)
        if (entry->d_name[0] != '.')
            return true;
    return false;
}

/* Gives MAJOR:MINOR, unless the device is empty or is memory. */
static bool disk_number(const char *name, KernelFile *ret)
{
    AUTO_FREE char *size = xasprintf(DISKS "/%s/size", name);
    AUTO_FREE char *number = xasprintf(DISKS "/%s/dev", name);

    if (text_starts_with(name, "zram") || kernel_number(AT_FDCWD, size, 0) == 0 ||
        !kernel_file_read(AT_FDCWD, number, ret))
        return false;
    ret->text[strcspn(ret->text, "\n")] = '\0';
    return true;
}

/* The kernel caps each disk by itself, and which of them lie under a grant cannot be told through
 * btrfs or an overlay. So all get the cap. */
static int set_disk_rate(int fd, const char *file, const char *key, uint64_t rate, Error *err)
{
    AUTO_STRLIST StrList disks = {0};
    size_t capped = 0;

    if (dir_list(AT_FDCWD, DISKS, MOST_DISKS, &disks, err) < 0)
        return -1;
    for (size_t i = 0; i < disks.count; i++) {
        KernelFile number;

        if (!disk_number(disks.items[i], &number))
            continue;

        AUTO_FREE char *rule =
            xasprintf("%s %s%" PRIu64, number.text, key, MAX(rate, LEAST_DISK_RATE));

        if (file_write_existing(fd, file, rule, err) == 0)
            capped++;
        else if (err->code != ENODEV) /* Unplugged, or a hidden path of another disk. */
            return -1;
    }
    return capped ? 0 : error_set(err, ENODEV, "the kernel caps none of the disks in " DISKS);
}

int cgroup_set(int folder_fd, Means means, const LimitsPolicy *policy, Limit limit, Error *err)
{
    bool v1 = means == MEANS_CGROUP_V1;
    uint64_t value = MIN(limit_value(policy, limit), INT64_MAX);

    switch (limit) {
    case LIMIT_CPUS:
        return set_cpus(folder_fd, v1, value, err);
    case LIMIT_MEMORY:
        return set_memory(folder_fd, v1, value, err);
    case LIMIT_MEMORY_RESERVATION:
        return set_number(folder_fd, v1 ? "memory.soft_limit_in_bytes" : "memory.low", value, err);
    case LIMIT_SWAP:
        return set_swap(folder_fd, v1, policy, err);
    case LIMIT_IO_READ:
        return v1 ? set_disk_rate(folder_fd, "blkio.throttle.read_bps_device", "", value, err)
                  : set_disk_rate(folder_fd, "io.max", "rbps=", value, err);
    case LIMIT_IO_WRITE:
        return set_disk_rate(folder_fd, "io.max", "wbps=", value, err);
    case LIMIT_PIDS:
        return set_number(folder_fd, "pids.max", MIN(value + OWN_PROCESSES, MOST_PIDS), err);
    default:
        return error_set(err, EINVAL, "%s is not a limit of cgroups", limit_key(limit));
    }
}

int cgroup_set_nice(int folder_fd, Means means, int nice, Error *err)
{
    uint64_t shares = 1024;

    if (nice <= 0)
        return 0;
    if (means != MEANS_CGROUP_V1)
        return set_number(folder_fd, "cpu.weight.nice", (uint64_t)nice, err);
    /* The scheduler's weights fall by a fifth with each step. */
    for (int step = 0; step < nice; step++)
        shares = (shares * 4 + 2) / 5;
    return set_number(folder_fd, "cpu.shares", shares, err);
}
