#include "gateway/tallies.h"

#include "base/text.h"
#include "gateway/post.h"

const char *const METHOD_NAMES[METHOD_COUNT] = {
    [METHOD_OTHER] = "other",
    [METHOD_INITIALIZE] = "initialize",
    [METHOD_LISTEN] = "subscriptions/listen",
    [METHOD_TOOLS_LIST] = "tools/list",
    "tools/call",
    "ping",
    "server/discover",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "prompts/list",
    "prompts/get",
    "completion/complete",
    "logging/setLevel",
};

const double BUCKET_SECONDS[BUCKET_COUNT] = {0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                             0.5,   1,     2.5,  5,     10,   60,  300};

Method method_of(const Envelope *request)
{
    for (Method each = 0; each < METHOD_COUNT; each++)
        if (envelope_calls(request, METHOD_NAMES[each]))
            return each;
    return METHOD_OTHER;
}

void tally_request(Tallies *tallies, Method method, Outcome outcome, uint64_t duration_us)
{
    size_t bucket = 0;

    tallies->requests[method][outcome]++;
    if (method == METHOD_LISTEN || outcome == OUTCOME_CANCELLED)
        return; /* How long these last is the client's choice. */
    while (bucket < BUCKET_COUNT && (double)duration_us / 1e6 > BUCKET_SECONDS[bucket])
        bucket++;
    tallies->buckets[bucket]++;
    tallies->duration_us += duration_us;
}

void tally_limit_kill(Tallies *tallies, const char *key)
{
    for (Limit each = 0; each < LIMIT_COUNT; each++)
        tallies->limit_kills[each] += text_equal(limit_key(each), key);
}
