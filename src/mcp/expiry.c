#include "mcp/expiry.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"

typedef struct {
    RpcErrorCode code;
    const char *event, *key, *unit, *flag;
} Limit;

static const Limit startup_limit = {RPC_STARTUP_TIMEOUT, "timeout", "timeouts.startup", "ms",
                                    "--startup-timeout"};
static const Limit request_limit = {RPC_REQUEST_TIMEOUT, "timeout", "timeouts.request", "ms",
                                    "--request-timeout"};
static const Limit lifetime_limit = {RPC_LIFETIME_TIMEOUT, "timeout", "timeouts.lifetime", "ms",
                                     "--timeout"};
static const Limit waiting_limit = {RPC_TOO_MANY_REQUESTS, "too-many-requests", "waitingRequests",
                                    "requests", NULL};

/* Fills in all that follows from the cause. */
static void complete(Expiry *expiry, const Limit *limit, uint64_t value, uint64_t reached)
{
    json_t *data = json_new_object();

    json_put(data, "limit", json_text(limit->key));
    json_put(data, "value", json_integer((json_int_t)value));
    json_put(data, "reached", json_integer((json_int_t)reached));
    json_put(data, "unit", json_text(limit->unit));
    if (limit->flag) {
        json_put(data, "flag", json_text(limit->flag));
        text_format(expiry->mend, sizeof expiry->mend, "to wait longer, raise %s", limit->flag);
    } else {
        text_copy(expiry->mend, sizeof expiry->mend, "send fewer requests at once");
    }
    text_format(expiry->message, sizeof expiry->message, "mcpcage: %s; %s", expiry->cause,
                expiry->mend);
    expiry->error = (RpcError){.code = limit->code, .message = expiry->message, .data = data};
    expiry->notice = (Notice){
        .level = NOTICE_WARNING,
        .event = limit->event,
        .message = expiry->cause,
        .mend = expiry->mend,
        .fields = data,
    };
}

void expiry_of_startup(Expiry *expiry, uint64_t startup_ms, uint64_t reached_ms)
{
    text_format(expiry->cause, sizeof expiry->cause,
                "startup timeout: the server gave no first reply within %s (%s)",
                duration_text(startup_ms).text, startup_limit.key);
    complete(expiry, &startup_limit, startup_ms, reached_ms);
}

void expiry_of_lifetime(Expiry *expiry, uint64_t lifetime_ms, uint64_t reached_ms)
{
    text_format(expiry->cause, sizeof expiry->cause,
                "lifetime timeout: the server was ended after running for %s (%s)",
                duration_text(lifetime_ms).text, lifetime_limit.key);
    complete(expiry, &lifetime_limit, lifetime_ms, reached_ms);
}

void expiry_of_request(Expiry *expiry, uint64_t request_ms, const DueRequest *due)
{
    const Request *request = due->request;

    if (due->is_crowded_out) {
        uint64_t room = due->reached > SESSION_WAITING_MAX ? SESSION_WAITING_MAX : due->reached - 1;

        text_format(expiry->cause, sizeof expiry->cause,
                    "too many requests: gave up on %s (id %.64s), the oldest of %" PRIu64
                    " that wait where %" PRIu64 " fit",
                    request->method, request->id, due->reached, room);
        complete(expiry, &waiting_limit, room, due->reached);
        return;
    }
    text_format(expiry->cause, sizeof expiry->cause,
                "request timeout: the server did not %s %s (id %.64s) within %s (%s)",
                request->kind == REQUEST_UNDELIVERED ? "read" : "answer", request->method,
                request->id, duration_text(request_ms).text, request_limit.key);
    complete(expiry, &request_limit, request_ms, due->reached);
}

void expiry_clear(Expiry *expiry)
{
    json_decref(expiry->error.data);
    expiry->error.data = NULL;
    expiry->notice.fields = NULL;
}
