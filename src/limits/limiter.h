/* Holds a server's whole tree to its limits, each by the best means that the host offers.
 *
 * The calls come in this order:
 *   limiter_new
 *   limiter_fork, and limiter_enter in the child, which need not wait for the parent
 *   limiter_watch, once the sandbox is up and before the server starts
 *   limiter_enlist
 *   limiter_begin_throttling
 *   limiter_conclude and limiter_usage, after the tree has ended
 *   limiter_free, after the child has been reaped and before the event base is freed
 *
 * Once the steward runs, all that opens a file is done there. As root it must keep
 * CAP_DAC_OVERRIDE, to remove cgroups, and CAP_SYS_PTRACE, to measure a server that runs as another
 * user. Open files and nice are listed here, and applied by mcpcage-init. */
#pragma once

#include <event2/event.h>
#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/notice.h"
#include "base/steward.h"
#include "limits/sandbox_view.h"
#include "limits/survey.h"
#include "limits/verdict.h"
#include "policy/policy.h"

typedef struct Limiter Limiter;

/* Chooses the means, sweeps away the cgroups of dead runs and makes this run's. Fails where
 * `enforcement: kernel` cannot be met. Copies `policy` and `notifier`.
 *
 * Under systemd the caller moves into the scope too, beside the limited cgroup and not in it.
 * systemd removes a scope as soon as it is empty, and with it the evidence of why a server died. */
int limiter_new(const LimitsPolicy *policy, const char *name, const Notifier *notifier,
                Limiter **ret, Error *err);

/* For a container, whose cgroups the engine makes. limiter_watch then looks at what they hold, and
 * gives the rest to the watchdog. Ask for the verdict while the container is still there. */
int limiter_new_for_engine(const LimitsPolicy *policy, const Notifier *notifier, Limiter **ret,
                           Error *err);

/* As fork(), for a process with one thread. Under cgroup v2 the child is born in its cgroup, which
 * saves the many milliseconds that moving it costs. Fork handlers may not run. */
pid_t limiter_fork(Limiter *limiter);

/* In the child: joins the cgroups. Every descriptor of the limiter closes on exec. */
int limiter_enter(Limiter *limiter, Error *err);

int limiter_watch(Limiter *limiter, struct event_base *base, const SandboxView *view,
                  const LimiterCallbacks *callbacks, Error *err);

/* From here on, the steward must be made to call limiter_remove_cgroups at the end. */
void limiter_enlist(Limiter *limiter, Steward *steward);
void limiter_remove_cgroups(Limiter *limiter);

/* Starts the CPU and disk caps. Further calls do nothing. */
void limiter_begin_throttling(Limiter *limiter);

/* The server is about to get busy, so the watchdog must not be dozing. Cheap enough to call for
 * every message. */
void limiter_expect_work(Limiter *limiter);

/* Ends a pause and makes no more, so that a server that is told to exit can. The kernel's caps and
 * the limits on memory and pids stay. Only for when the tree's death is already on a timer. */
void limiter_end_pauses(Limiter *limiter);

/* The limit that ended the server, or NULL. It asks the kernel afresh, since a server's death can
 * be seen before its cause, and never calls `struck`. The limiter owns the result. */
const Verdict *limiter_verdict(Limiter *limiter);

/* The same, once the tree is gone. It takes the last figures, and nothing is measured again. */
const Verdict *limiter_conclude(Limiter *limiter);

/* A new object: {cpus, memory, memoryReservation, swap, ioRead, ioWrite, pids, openFiles, nice},
 * each {limit, current, peak, enforcedBy}. CPU is in cores, sizes in bytes, rates in bytes per
 * second. `limit` is null when unlimited; `current` and `peak` are null where nothing is measured.
 * It measures afresh if the figures are stale, and never calls back. */
json_t *limiter_usage(Limiter *limiter);

/* Removes the cgroups, unless that is left to a steward. Takes NULL. */
void limiter_free(Limiter *limiter);
