#include "limits/limit.h"

#include <inttypes.h>

#include "base/text.h"

static const struct {
    const char *key, *flag;
} spellings[LIMIT_COUNT] = {
    [LIMIT_CPUS] = {"limits.cpus", "--cpus"},
    [LIMIT_MEMORY] = {"limits.memory", "--memory"},
    [LIMIT_MEMORY_RESERVATION] = {"limits.memoryReservation", "--memory-reservation"},
    [LIMIT_SWAP] = {"limits.swap", "--swap"},
    [LIMIT_IO_READ] = {"limits.ioRead", "--io-read"},
    [LIMIT_IO_WRITE] = {"limits.ioWrite", "--io-write"},
    [LIMIT_PIDS] = {"limits.pids", "--pids"},
    [LIMIT_OPEN_FILES] = {"limits.openFiles", "--open-files"},
    [LIMIT_NICE] = {"limits.nice", "--nice"},
};

static const struct {
    const char *id, *text;
} means_names[] = {
    [MEANS_NONE] = {"none", "nothing"},
    [MEANS_CGROUP_V2] = {"cgroup-v2", "cgroup v2"},
    [MEANS_SYSTEMD] = {"systemd-scope", "systemd scope"},
    [MEANS_CGROUP_V1] = {"cgroup-v1", "cgroup v1"},
    [MEANS_WATCHDOG] = {"watchdog", "watchdog"},
    [MEANS_RLIMIT] = {"rlimit", "rlimit"},
};

const char *limit_key(Limit limit)
{
    return spellings[limit].key;
}

const char *limit_name(Limit limit)
{
    return spellings[limit].key + strlen("limits.");
}

const char *limit_flag(Limit limit)
{
    return spellings[limit].flag;
}

uint64_t limit_value(const LimitsPolicy *policy, Limit limit)
{
    switch (limit) {
    case LIMIT_CPUS:
        return policy->millicpus;
    case LIMIT_MEMORY:
        return policy->memory;
    case LIMIT_MEMORY_RESERVATION:
        return policy->memory_reservation ? policy->memory_reservation : UNLIMITED;
    case LIMIT_SWAP:
        return policy->swap;
    case LIMIT_IO_READ:
        return policy->io_read;
    case LIMIT_IO_WRITE:
        return policy->io_write;
    case LIMIT_PIDS:
        return policy->pids;
    case LIMIT_OPEN_FILES:
        return policy->open_files;
    default:
        return UNLIMITED;
    }
}

UnitText limit_value_text(Limit limit, uint64_t value)
{
    UnitText result;

    if (value == UNLIMITED)
        return (UnitText){"unlimited"};
    if (limit == LIMIT_CPUS)
        text_format(result.text, sizeof result.text, "%.10g", (double)value / 1000);
    else if (limit == LIMIT_PIDS || limit == LIMIT_OPEN_FILES)
        text_format(result.text, sizeof result.text, "%" PRIu64, value);
    else
        result = size_text(value);
    return result;
}

json_t *limit_value_json(Limit limit, uint64_t value)
{
    if (value > INT64_MAX)
        return json_null();
    return limit == LIMIT_CPUS ? json_real((double)value / 1000) : json_integer((json_int_t)value);
}

const char *means_id(Means means)
{
    return means_names[means].id;
}

const char *means_text(Means means)
{
    return means_names[means].text;
}

bool means_is_cgroup(Means means)
{
    return means == MEANS_CGROUP_V2 || means == MEANS_SYSTEMD || means == MEANS_CGROUP_V1;
}
