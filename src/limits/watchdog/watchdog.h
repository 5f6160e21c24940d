/* Measures a sandbox, and enforces those limits that the survey gives to the watchdog.
 *
 * It runs under every means, since it is also where the live figures come from. It looks often
 * while the tree is busy or near a limit, and seldom while it is idle. */
#pragma once

#include "base/error.h"
#include "base/notice.h"
#include "base/steward.h"
#include "limits/sandbox_view.h"
#include "limits/survey.h"
#include "limits/usage.h"

typedef struct Watchdog Watchdog;

/* All of it must outlive the watchdog, which follows later changes to the survey. */
typedef struct {
    const LimitsPolicy *policy;
    const Survey *survey;
    const Notifier *notifier;
    const LimiterCallbacks *callbacks; /* Only signal_tree is called. */
    Usage *usage;
} WatchdogSetup;

int watchdog_new(const WatchdogSetup *setup, const SandboxView *view, Watchdog **ret, Error *err);

void watchdog_enlist(Watchdog *watchdog, Steward *steward);

/* Brings the usage up to date, and does nothing else. */
void watchdog_measure(Watchdog *watchdog);

/* Whether no process of the sandbox has run since it was last measured. */
bool watchdog_finds_still(const Watchdog *watchdog);

/* Measures, and pauses or resumes the tree. Returns true, with a verdict, if it must be killed. */
bool watchdog_patrol(Watchdog *watchdog, Verdict *ret);

/* The time until the next patrol. */
uint64_t watchdog_rest_us(Watchdog *watchdog);

/* Goes to the pace for a busy tree. Returns whether the next patrol should be brought forward. */
bool watchdog_rouse(Watchdog *watchdog);

void watchdog_begin_throttling(Watchdog *watchdog);
void watchdog_end_pauses(Watchdog *watchdog);
void watchdog_free(Watchdog *watchdog);
