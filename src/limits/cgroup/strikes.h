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

/* Fills `ret` if the kernel has killed a process for memory, or refused one for pids. */
bool strike_find(const Cgroups *cgroups, const Survey *survey, const LimitsPolicy *policy,
                 Verdict *ret);

/* Memory as the kernel counts it against the limit, with the page cache. Returns false if no
 * cgroup counts it. The peak is 0 where the kernel keeps none. */
bool cgroup_memory(const Cgroups *cgroups, const Survey *survey, uint64_t *ret_current,
                   uint64_t *ret_peak);
