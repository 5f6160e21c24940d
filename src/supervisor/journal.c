/* What a run says about itself: in the log, and to `ps`. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/json.h"
#include "supervisor/run.h"

static const char *network_mode(const Run *run)
{
    static const char *const names[] = {
        [NETWORK_FULL] = "full", [NETWORK_NONE] = "none", [NETWORK_PARTIAL] = "partial"};

    return names[run->policy->network.mode];
}

void journal_remarks(Run *run)
{
    if (!run->plan || run->has_remarked)
        return;
    run->has_remarked = true;
    for (size_t i = 0; i < run->plan->remarks.count; i++) {
        const Remark *remark = &run->plan->remarks.items[i];

        notify_text(run->notifier, remark->level == REMARK_NOTE ? NOTICE_STEP : NOTICE_WARNING,
                    remark->level == REMARK_UNSAFE ? "unsafe" : "warning", "%s", remark->text);
    }
}

/* The arguments are left out, since people put tokens there. */
void journal_start(const Run *run)
{
    AUTO_JSON json_t *fields = json_new_object();
    AUTO_FREE char *message =
        xasprintf("started %s in %s", run->plan->executable, run->plan->engine ?: run->plan->cwd);

    json_put(fields, "command", json_text(run->plan->executable));
    json_put(fields, "isolation", json_text(ISOLATION_NAMES[run->plan->isolation]));
    json_put(fields, "network", json_text(network_mode(run)));
    notify(run->notifier, &(Notice){NOTICE_RECORD, "start", message, NULL, fields});
}

static void put_usage(const Run *run, json_t *object)
{
    json_put(object, "uptimeMs", json_integer((json_int_t)(clock_now_ms() - run->started_ms)));
    json_put(object, "limits", limiter_usage(run->limiter));
    json_put(object, "traffic", run->network ? network_usage(run->network) : json_null());
}

void journal_exit(const Run *run)
{
    AUTO_JSON json_t *fields = json_new_object();
    AUTO_FREE char *message = xasprintf("ended with status %d", run->status);

    json_put(fields, "status", json_integer(run->status));
    json_put(fields, "reason", json_text(run->ending.reason ?: "exited"));
    put_usage(run, fields);
    notify(run->notifier, &(Notice){NOTICE_RECORD, "exit", message, NULL, fields});
}

json_t *journal_status(void *context)
{
    const Run *run = context;
    json_t *status = json_new_object();
    char started[sizeof "2000-01-01T00:00:00Z"] = "";
    struct tm utc;

    if (gmtime_r(&run->started_at, &utc))
        (void)strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", &utc);
    json_put(status, "name", json_text(run->policy->name));
    json_put(status, "pid", json_integer(getpid()));
    json_put(status, "startedAt", json_text(started));
    json_put(status, "isolation", json_text(ISOLATION_NAMES[run->plan->isolation]));
    json_put(status, "network", json_text(network_mode(run)));
    put_usage(run, status);
    return status;
}
