/* One sandbox from its start to its end, whichever era it speaks. */
#include <inttypes.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "base/units.h"
#include "gateway/state.h"
#include "mcp/rpc_error.h"
#include "net/events.h"

enum {
    EARLY_MS = 30000 /* A server that lasted longer is not in a loop of crashes. */
};

static void on_message(void *context, Span text, const Envelope *envelope)
{
    Instance *instance = context;

    if (instance->is_closed)
        return;
    instance->era->on_message(instance, text, envelope);
    instance_settle(instance);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    Instance *instance = context;

    (void)fd, (void)what;
    instance_close(instance, RPC_STOPPED, instance->retired_why ?: "the session was idle");
}

/* Those that are ending do not take a client's place, but there is a bound on them too. */
static bool has_place(const Gateway *gateway, Refusal *refusal)
{
    uint64_t most = gateway->settings->max_sessions;
    const Instance *instance;
    uint64_t open = 0;
    uint64_t closed = 0;

    TAILQ_FOREACH(instance, &gateway->instances, link)
    {
        open += !instance->is_closed;
        closed += instance->is_closed;
    }
    return (open < most && closed <= most) ||
           decline(refusal, 503, RPC_UNAVAILABLE,
                   "all %" PRIu64 " sessions are in use (see --max-sessions)", most);
}

Instance *instance_start(Service *service, const Era *era, Refusal *refusal)
{
    Gateway *gateway = service->gateway;
    Error err;

    if (!service_may_start(service, refusal) || !has_place(gateway, refusal))
        return NULL;

    AUTO_FREE Instance *instance = xcalloc(1, sizeof *instance);
    const WorkerSetup setup = {
        .loop = gateway->loop,
        .console = gateway->console,
        .launcher = gateway->launcher,
        .max_message = gateway->settings->max_reply,
        .on_message = on_message,
        .context = instance,
    };

    if (worker_start(service->name, &setup, &instance->worker, &err) < 0) {
        console_say(gateway->console, "%s: %s", service->name, err.message);
        if (err.mend[0])
            console_say(gateway->console, "%s", err.mend);
        decline(refusal, 503, RPC_UNAVAILABLE, "%s", err.message);
        return NULL;
    }
    instance->service = service;
    instance->era = era;
    instance->timer = must_have(evtimer_new(gateway->loop, on_timer, instance));
    instance->started_ms = clock_now_ms();
    TAILQ_INIT(&instance->exchanges);
    TAILQ_INSERT_TAIL(&gateway->instances, instance, link);
    service->tallies.starts++;
    return TAKE_PTR(instance);
}

static bool is_choked(const Instance *instance)
{
    return worker_unsent(instance->worker) > 4 * instance->service->gateway->settings->max_body;
}

bool instance_has_room(const Instance *instance, Refusal *refusal)
{
    return !is_choked(instance) ||
           decline(refusal, 503, RPC_UNAVAILABLE, "the server is not reading what it was sent");
}

static Pending *find(const Instance *instance, const char *text, bool is_token,
                     Exchange **ret_exchange)
{
    Exchange *exchange;

    TAILQ_FOREACH(exchange, &instance->exchanges, link)
    {
        for (size_t i = 0; *text && i < exchange->requests.count; i++) {
            Pending *pending = &exchange->requests.items[i];

            if (!pending->is_answered &&
                text_equal(is_token ? pending->token : pending->id, text)) {
                *ret_exchange = exchange;
                return pending;
            }
        }
    }
    return NULL;
}

Pending *instance_find(const Instance *instance, const char *id, Exchange **ret_exchange)
{
    return find(instance, id, false, ret_exchange);
}

Pending *instance_find_token(const Instance *instance, const char *token, Exchange **ret_exchange)
{
    return find(instance, token, true, ret_exchange);
}

void instance_settle(Instance *instance)
{
    uint64_t idle_ms = instance->service->gateway->settings->idle_ms;
    const Exchange *exchange;
    size_t unsent = 0;
    bool has_work = false;

    if (instance->is_closed)
        return;
    TAILQ_FOREACH(exchange, &instance->exchanges, link)
    {
        unsent += http_unsent(exchange->call);
        has_work |= exchange->unanswered && !exchange_is_for(exchange, METHOD_LISTEN);
    }
    worker_hold_back(instance->worker, unsent > instance->era->unsent_max);
    if (instance->retired_why) {
        if (!has_work)
            event_active(instance->timer, EV_TIMEOUT, 0);
    } else if (!TAILQ_EMPTY(&instance->exchanges)) {
        event_del(instance->timer);
    } else if (idle_ms != UNLIMITED && !evtimer_pending(instance->timer, NULL)) {
        /* Not put off by what the server says, or a talkative one would stay for ever. */
        event_arm_for(instance->timer, idle_ms);
    }
}

void instance_retire(Instance *instance, const char *why)
{
    if (instance->is_closed || instance->retired_why)
        return;
    instance->retired_why = why;
    event_arm_for(instance->timer, instance->service->gateway->settings->drain_ms);
    instance_settle(instance);
}

void instance_close(Instance *instance, int code, const char *why)
{
    Exchange *exchange;

    if (instance->is_closed)
        return;
    instance->is_closed = true;
    TAILQ_FOREACH(exchange, &instance->exchanges, link)
    {
        if (code == RPC_STOPPED && instance->era == &STATELESS)
            stateless_end_subscription(exchange);
        exchange_end(exchange, code, why);
    }
    event_del(instance->timer);
    worker_hold_back(instance->worker, false);
    worker_end(instance->worker);
}

void instance_refuse_question(Instance *instance, const char *id, const char *why)
{
    AUTO_FREE char *reply = refusal_text(id, RPC_UNAVAILABLE, why, NULL);

    if (!is_choked(instance))
        worker_send(instance->worker, span_of(reply));
}

static char *describe_end(const WorkerReport *report, int status)
{
    const char *signal_name =
        status > EXIT_SIGNAL_BASE ? sigabbrev_np(status - EXIT_SIGNAL_BASE) : NULL;

    if (report->cause[0])
        return xstrdup(report->cause);
    if (signal_name)
        return xasprintf("the server ended with status %d (SIG%s)", status, signal_name);
    return xasprintf("the server ended with status %d", status);
}

static void note_end(Instance *instance, int status)
{
    Service *service = instance->service;
    const WorkerReport report = worker_report(instance->worker);
    AUTO_FREE char *cause = describe_end(&report, status);
    bool was_refused = status >= EXIT_REFUSED && status <= EXIT_NOT_FOUND;

    service->tallies.denials += report.denials;
    tally_limit_kill(&service->tallies, report.limit);
    if (instance->era == &STATELESS && !instance->is_established && !was_refused &&
        !report.limit[0]) {
        /* Some older servers exit on a first message that is not `initialize`, or stay silent. */
        discovery_give_up(instance, cause);
    } else if (report.has_failed || (!instance->is_closed && !report.was_stopped)) {
        console_say(service->gateway->console, "%s[%d]: %s", service->name,
                    (int)worker_pid(instance->worker), cause);
        service_note_crash(service, cause,
                           !instance->is_established ||
                               clock_now_ms() - instance->started_ms < EARLY_MS);
    } else if (instance->is_established && instance->started_ms > service->last_crash_ms) {
        service->crashes_in_a_row = 0;
    }
    instance_close(instance, report.limit[0] ? RPC_RESOURCE_LIMIT : RPC_SERVER_FAILED, cause);
}

void instance_reaped(Instance *instance, int wait_status)
{
    worker_read_rest(instance->worker);
    note_end(instance, WIFSIGNALED(wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(wait_status)
                                                : WEXITSTATUS(wait_status));
    for (Exchange *each = TAILQ_FIRST(&instance->exchanges), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        exchange_free(each);
    }
    TAILQ_REMOVE(&instance->service->gateway->instances, instance, link);
    worker_free(instance->worker);
    event_free(instance->timer);
    strlist_clear(&instance->unrouted);
    json_decref(instance->versions);
    free(instance);
}
