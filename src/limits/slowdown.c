#include "limits/slowdown.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "limits/verdict.h"

enum {
    NOTICEABLE_PAUSES_US = 1000 * 1000,
    /* Longer, since the averages that show it still hold the start for up to two seconds. */
    NOTICEABLE_AT_CAP_US = 3500 * 1000
};

void slowdown_add(Slowdown *slowdown, const Notifier *notifier, Limit limit, uint64_t value,
                  Means means, uint64_t elapsed_us)
{
    uint64_t noticeable = means == MEANS_WATCHDOG ? NOTICEABLE_PAUSES_US : NOTICEABLE_AT_CAP_US;
    bool has_told = slowdown->slowed_us[limit] >= noticeable;

    slowdown->slowed_us[limit] += elapsed_us;
    if (has_told || slowdown->slowed_us[limit] < noticeable)
        return;

    AUTO_FREE char *message =
        xasprintf("slowing the server%s, to hold %s at %s%s",
                  means == MEANS_WATCHDOG ? " with pauses" : "", limit_key(limit),
                  limit_value_text(limit, value).text, limit == LIMIT_CPUS ? "" : " a second");
    AUTO_JSON json_t *fields = json_new_object();
    char mend[128];

    limit_raise_text(limit, value, value, mend, sizeof mend);
    json_put(fields, "limit", json_text(limit_key(limit)));
    json_put(fields, "value", limit_value_json(limit, value));
    json_put(fields, "enforcedBy", json_text(means_id(means)));
    notify(notifier, &(Notice){NOTICE_WARNING, "throttled", message, mend, fields});
}
