/* Learning from the kernel that a cgroup's limit on memory or pids has struck. */
#pragma once

#include "base/error.h"
#include "limits/cgroup/cgroups.h"
#include "limits/survey.h"
#include "limits/verdict.h"

typedef struct StrikeAlarm StrikeAlarm;

int strike_alarm_new(const Cgroups *cgroups, const Survey *survey, StrikeAlarm **ret, Error *err);

/* Becomes readable when a limit may have struck, and stays so until it is reset. Under cgroup v1
 * it rings just before the OOM killer strikes, so look again a moment later. */
int strike_alarm_fd(const StrikeAlarm *alarm);
void strike_alarm_reset(const StrikeAlarm *alarm);
void strike_alarm_free(StrikeAlarm *alarm);

/* What the kernel has counted. All is zero where no cgroup holds the limit. */
typedef struct {
    bool counts_memory;
    uint64_t memory, memory_peak; /* With the page cache. The peak is 0 where none is kept. */
    uint64_t oom_kills, own_ooms;
    bool has_refused_task;
} CgroupCounts;

void cgroup_counts_read(const Cgroups *cgroups, const Survey *survey, CgroupCounts *ret);

/* Fills `ret` if the kernel has killed a process for memory, or refused one for pids. */
bool strike_find(const CgroupCounts *counts, const Survey *survey, const LimitsPolicy *policy,
                 Verdict *ret);
