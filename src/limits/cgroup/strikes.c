#include "limits/cgroup/strikes.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "limits/cgroup/settings.h"
#include "limits/kernel_file.h"

/* A cgroup file signals a change as urgent data, which libevent cannot wait for. It can wait for an
 * epoll descriptor that does. */
struct StrikeAlarm {
    int epoll_fd, memory_fd, pids_fd;
};

static int folder_of(const Cgroups *cgroups, const Survey *survey, Limit limit)
{
    if (!means_is_cgroup(survey->limits[limit].means))
        return -1;
    return cgroups_folder(cgroups, controller_for(limit));
}

static int listen_to(const StrikeAlarm *alarm, int fd, uint32_t events, Error *err)
{
    struct epoll_event event = {.events = events | EPOLLET};

    if (fd < 0 || epoll_ctl(alarm->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0)
        return error_errno(err, "cannot wait for a cgroup's events");
    return 0;
}

static int listen_to_file(const StrikeAlarm *alarm, int folder, const char *name, int *ret_fd,
                          Error *err)
{
    *ret_fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    return listen_to(alarm, *ret_fd, EPOLLPRI, err);
}

static int listen_to_v1_oom(StrikeAlarm *alarm, int folder, Error *err)
{
    AUTO_CLOSE int control = openat(folder, "memory.oom_control", O_RDONLY | O_CLOEXEC);
    char request[32];
    Error ignored;

    alarm->memory_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (listen_to(alarm, alarm->memory_fd, EPOLLIN, err) < 0)
        return -1;
    /* Real-time kernels refuse this. The regular look at the counter then finds the kill. */
    text_format(request, sizeof request, "%d %d", alarm->memory_fd, control);
    (void)file_write_existing(folder, "cgroup.event_control", request, &ignored);
    return 0;
}

static int listen_to_all(StrikeAlarm *alarm, const Cgroups *cgroups, const Survey *survey,
                         Error *err)
{
    int memory = folder_of(cgroups, survey, LIMIT_MEMORY);
    int pids = folder_of(cgroups, survey, LIMIT_PIDS);

    if (alarm->epoll_fd < 0)
        return error_errno(err, "cannot wait for a cgroup's events");
    if (pids >= 0 && listen_to_file(alarm, pids, "pids.events", &alarm->pids_fd, err) < 0)
        return -1;
    if (memory < 0)
        return 0;
    if (survey->limits[LIMIT_MEMORY].means == MEANS_CGROUP_V1)
        return listen_to_v1_oom(alarm, memory, err);
    return listen_to_file(alarm, memory, "memory.events", &alarm->memory_fd, err);
}

int strike_alarm_new(const Cgroups *cgroups, const Survey *survey, StrikeAlarm **ret, Error *err)
{
    StrikeAlarm *alarm = xcalloc(1, sizeof *alarm);

    *alarm = (StrikeAlarm){epoll_create1(EPOLL_CLOEXEC), -1, -1};
    if (listen_to_all(alarm, cgroups, survey, err) < 0) {
        strike_alarm_free(alarm);
        return -1;
    }
    strike_alarm_reset(alarm); /* A file that was never read counts as changed. */
    *ret = alarm;
    return 0;
}

int strike_alarm_fd(const StrikeAlarm *alarm)
{
    return alarm->epoll_fd;
}

void strike_alarm_reset(const StrikeAlarm *alarm)
{
    struct epoll_event events[2];

    (void)epoll_wait(alarm->epoll_fd, events, ARRAY_LEN(events), 0);
}

void strike_alarm_free(StrikeAlarm *alarm)
{
    if (!alarm)
        return;
    close_fd(&alarm->epoll_fd);
    close_fd(&alarm->memory_fd);
    close_fd(&alarm->pids_fd);
    free(alarm);
}

static void count_memory(int folder, bool v1, CgroupCounts *counts)
{
    KernelFile events;

    /* The events first, so that the peak is no older than a kill. */
    if (kernel_file_read(folder, v1 ? "memory.oom_control" : "memory.events", &events)) {
        counts->oom_kills = kernel_file_field(&events, "oom_kill ");
        counts->own_ooms = kernel_file_field(&events, "oom ");
    }
    counts->counts_memory = true;
    counts->memory = kernel_number(folder, v1 ? "memory.usage_in_bytes" : "memory.current", 0);
    counts->memory_peak =
        kernel_number(folder, v1 ? "memory.max_usage_in_bytes" : "memory.peak", 0);
}

static bool has_refused_task(int folder)
{
    KernelFile events;

    /* The refusals of an outer cgroup may be counted here too. */
    return kernel_file_read(folder, "pids.events", &events) && kernel_file_field(&events, "max ") &&
           kernel_number(folder, "pids.peak", UNLIMITED) >= kernel_number(folder, "pids.max", 0);
}

void cgroup_counts_read(const Cgroups *cgroups, const Survey *survey, CgroupCounts *ret)
{
    int memory = folder_of(cgroups, survey, LIMIT_MEMORY);
    int pids = folder_of(cgroups, survey, LIMIT_PIDS);

    *ret = (CgroupCounts){.has_refused_task = pids >= 0 && has_refused_task(pids)};
    if (memory >= 0)
        count_memory(memory, survey->limits[LIMIT_MEMORY].means == MEANS_CGROUP_V1, ret);
}

static void blame_memory(const CgroupCounts *counts, Means means, uint64_t limit, Verdict *ret)
{
    /* The kernel rounds a limit down to whole pages. */
    uint64_t near_limit = amount_less(limit - limit / 8, (uint64_t)sysconf(_SC_PAGESIZE));

    /* A kill is counted whoever ran short. Only v2 also counts our own running short. */
    if (means == MEANS_CGROUP_V1 ? counts->memory_peak >= near_limit : counts->own_ooms > 0)
        verdict_make(ret, LIMIT_MEMORY, limit, limit, means);
    else
        verdict_make_host_oom(ret, limit, counts->memory_peak ?: counts->memory, means);
}

bool strike_find(const CgroupCounts *counts, const Survey *survey, const LimitsPolicy *policy,
                 Verdict *ret)
{
    if (counts->has_refused_task)
        verdict_make(ret, LIMIT_PIDS, policy->pids, policy->pids, survey->limits[LIMIT_PIDS].means);
    else if (counts->oom_kills)
        blame_memory(counts, survey->limits[LIMIT_MEMORY].means, policy->memory, ret);
    return counts->has_refused_task || counts->oom_kills;
}
