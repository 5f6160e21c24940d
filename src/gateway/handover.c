/* The worker's side: what it does before it becomes an ordinary `run`. */
#include "gateway/handover.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "gateway/gateway.h"
#include "policy/snapshot.h"
#include "supervisor/reporter.h"

static void observe(void *context, const Notice *notice)
{
    static const char *const endings[] = {"refused", "failed", "install-failed", "limit", "timeout",
                                          "stop",    NULL};
    WorkerReport *report = context;
    const char *limit = json_string_at(notice->fields, "limit");

    report->denials += notice->level == NOTICE_DENIAL;
    /* How an install's own sandbox ended is not how the server did. */
    if (text_equal(notice->event, "start") || text_equal(notice->event, "install-failed"))
        *report = (WorkerReport){.denials = report->denials};
    if (report->cause[0] || !text_is_one_of(notice->event, endings) ||
        text_equal(limit, "timeouts.request"))
        return;
    report->was_stopped =
        text_equal(notice->event, "stop") || text_equal(limit, "timeouts.lifetime");
    report->has_failed = !report->was_stopped;
    if (text_equal(notice->event, "limit"))
        text_copy(report->limit, sizeof report->limit, limit);
    text_format(report->cause, sizeof report->cause, "%s%s%s", notice->message,
                notice->mend && *notice->mend ? "; " : "", notice->mend ?: "");
}

int gateway_become_worker(Error *err)
{
    static Snapshot snapshot;
    static Notifier observer = {.send = observe};
    AUTO_CLOSE int snapshot_fd = HANDOVER_FD_SNAPSHOT;
    AUTO_CLOSE int report_fd = HANDOVER_FD_REPORT;
    AUTO_CLOSE int cgroup_fd = HANDOVER_FD_CGROUP;
    Error ignored;

    if (fcntl(report_fd, F_GET_SEALS) <= 0)
        return error_set(err, EINVAL, "%s is only for the gateway's own use", GATEWAY_WORKER_FLAG);
    observer.context =
        mmap(NULL, sizeof(WorkerReport), PROT_READ | PROT_WRITE, MAP_SHARED, report_fd, 0);
    if (observer.context == MAP_FAILED)
        return error_errno(err, "cannot map the report to the gateway");
    if (fd_read_all(snapshot_fd, 16 * (size_t)CONFIG_MAX_BYTES, &snapshot.bytes, &snapshot.size,
                    err) < 0)
        return error_wrap(err, "cannot read the server's entry from the gateway");
    /* Without a cgroup of its own, the run falls back as it does anywhere, and says so. */
    (void)file_write_existing(cgroup_fd, "cgroup.procs", "0", &ignored);
    (void)prctl(PR_SET_NAME, "mcpcage"); /* It was executed as /proc/self/exe. */
    snapshot_adopt(&snapshot);
    reporter_observe(&observer);
    return 0;
}
