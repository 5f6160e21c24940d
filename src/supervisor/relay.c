/* Whatever wakes the relay, it takes one step: pumps the three streams, sets one timer for the
 * nearest deadline, and only then tells the supervisor what has changed. So no callback ever sees
 * a stream half updated. */
#include "supervisor/relay.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "mcp/expiry.h"
#include "mcp/session.h"
#include "supervisor/relay_errors.h"
#include "supervisor/relay_input.h"
#include "supervisor/relay_output.h"

enum {
    TIMER_MAX_MS = 3600000,
    FINISH_PATIENCE_MS = 5000,
    LEFTOVERS_MAX = 32 << 20, /* A client may never stop writing. */
    NOTICE_WINDOW_MS = 60000,
    NOTICES_PER_WINDOW = 20,
};

struct Relay {
    TimeoutsPolicy timeouts;
    Notifier notifier;
    RelayCallbacks callbacks;
    PortLoop loop;
    struct event *timer;
    uint64_t timer_deadline;
    Session *session;
    ToolGuard *guard; /* NULL without one. */
    Expiry startup_expiry;

    struct {
        bool first_reply, input_ended, all_answered, output_gone, startup_timeout, long_id;
    } told;
    uint64_t notice_window_end, notices_in_window, notices_left_out;

    bool has_lost_output;
    bool is_finishing;
    void (*done)(void *context); /* NULL once it has been called. */
    char *failure_message;       /* NULL without a failure. */
    RpcError failure;
    size_t leftover_bytes;

    RelayInput input;
    RelayOutput output;
    RelayErrors errors;
};

static void sum_up_notices(Relay *relay)
{
    if (relay->notices_left_out > 0)
        notify_text(&relay->notifier, NOTICE_WARNING, "requests-failed",
                    "gave up on %" PRIu64 " more requests", relay->notices_left_out);
    relay->notices_left_out = 0;
}

static void report_request(Relay *relay, const Notice *notice, uint64_t now)
{
    if (now >= relay->notice_window_end) {
        sum_up_notices(relay);
        relay->notice_window_end = now + NOTICE_WINDOW_MS;
        relay->notices_in_window = 0;
    }
    if (relay->notices_in_window++ < NOTICES_PER_WINDOW)
        notify(&relay->notifier, notice);
    else
        relay->notices_left_out++;
}

static char *answer_due_request(Relay *relay, uint64_t now)
{
    DueRequest due;
    Expiry expiry;

    if (!session_take_due(relay->session, now, &due))
        return NULL;
    expiry_of_request(&expiry, relay->timeouts.request_ms, &due);
    report_request(relay, &expiry.notice, now);
    if (relay->guard)
        tool_guard_timed_out(relay->guard, due.request->id);
    if (due.should_cancel) {
        AUTO_FREE char *cancel = rpc_cancel_line(due.request->id, "mcpcage gave up waiting");

        relay_input_insert(&relay->input, cancel);
    }

    char *line = rpc_error_line(due.request->id, &expiry.error);

    expiry_clear(&expiry);
    free(due.request);
    return line;
}

static bool has_refusals(const Relay *relay)
{
    return relay->guard && tool_guard_answers_size(relay->guard) > 0;
}

static char *take_answer(void *context, uint64_t now)
{
    Relay *relay = context;

    if (has_refusals(relay))
        return tool_guard_take_answer(relay->guard);
    if (!relay->is_finishing)
        return answer_due_request(relay, now);

    AUTO_FREE Request *request = session_take_any(relay->session, now);

    return request ? rpc_error_line(request->id, &relay->failure) : NULL;
}

static uint64_t answer_deadline(void *context)
{
    const Relay *relay = context;

    if (has_refusals(relay))
        return 0;
    if (relay->is_finishing) {
        bool is_due = relay->failure_message && relay_output_is_drained(&relay->output) &&
                      !session_is_empty(relay->session);

        return is_due ? 0 : UNLIMITED;
    }

    uint64_t deadline = session_request_deadline(relay->session);

    /* The startup timeout, where it comes first, answers every request itself. */
    if (relay->told.startup_timeout || deadline >= session_startup_deadline(relay->session))
        return UNLIMITED;
    return deadline;
}

/* When the server will have read nothing for a whole request timeout, by its own fault. */
static uint64_t shed_deadline(const Relay *relay)
{
    uint64_t since = relay->input.server.stalled_since;

    if (!relay_is_mcp(relay) || !relay_input_is_blocked(&relay->input) ||
        sink_is_full(&relay->output.client))
        return UNLIMITED;
    if (since < relay->output.held_up_at)
        since = relay->output.held_up_at;
    return deadline_after(since, relay->timeouts.request_ms);
}

/* A timer that is set too early does no harm, so most messages leave it as it is. */
static void wake_by(Relay *relay, uint64_t deadline, uint64_t now)
{
    if (deadline >= relay->timer_deadline)
        return;

    uint64_t delay_ms = deadline > now ? deadline_earlier(deadline - now, TIMER_MAX_MS) : 0;
    struct timeval delay = timeval_from_ms(delay_ms);

    relay->timer_deadline = now + delay_ms;
    if (evtimer_add(relay->timer, &delay) < 0)
        out_of_memory();
}

/* Whether to make a callback now. An earlier one may have begun the finish. */
static bool is_news(const Relay *relay, bool *told, bool happened)
{
    if (relay->is_finishing || *told || !happened)
        return false;
    *told = true;
    return true;
}

static void tell_supervisor(Relay *relay, uint64_t now)
{
    const RelayCallbacks *calls = &relay->callbacks;
    const Session *session = relay->session;
    uint64_t startup_deadline = session_startup_deadline(session);
    size_t waiting = relay_waiting(relay);

    if (is_news(relay, &relay->told.long_id, session_untracked(session) > 0))
        notify_text(&relay->notifier, NOTICE_WARNING, "untimed-request",
                    "a request whose id is longer than %d bytes has no timeout", TOKEN_MAX);
    if (relay->input.has_news && calls->client_wrote)
        calls->client_wrote(calls->context);
    relay->input.has_news = false;
    if (is_news(relay, &relay->told.first_reply, session_has_replied(session)) &&
        calls->first_reply)
        calls->first_reply(calls->context);
    if (is_news(relay, &relay->told.startup_timeout, now >= startup_deadline)) {
        Expiry *expiry = &relay->startup_expiry;
        uint64_t limit = relay->timeouts.startup_ms;

        expiry_of_startup(expiry, limit, limit + (now - startup_deadline));
        if (calls->startup_timeout)
            calls->startup_timeout(calls->context, &expiry->notice, &expiry->error);
    }
    if (is_news(relay, &relay->told.input_ended, relay->input.has_ended)) {
        relay->told.all_answered = waiting == 0;
        if (calls->input_ended)
            calls->input_ended(calls->context, relay_is_mcp(relay), waiting);
    }
    if (is_news(relay, &relay->told.all_answered, relay->told.input_ended && waiting == 0) &&
        calls->all_answered)
        calls->all_answered(calls->context);
    if (is_news(relay, &relay->told.output_gone, !port_is_open(&relay->output.client.port)) &&
        calls->output_gone)
        calls->output_gone(calls->context, relay_is_mcp(relay));
}

static void pump_output(Relay *relay, uint64_t now)
{
    int *error = &relay->output.client.error;

    relay_output_pump(&relay->output, relay->is_finishing, now);
    if (*error != 0 && *error != EPIPE && *error != ECONNRESET) {
        relay->has_lost_output = true;
        notify_text(&relay->notifier, NOTICE_WARNING, "output-failed",
                    "cannot write to standard output: %s", strerror(*error));
    }
    *error = 0;
}

static void step_running(Relay *relay, uint64_t now)
{
    relay_input_pump(&relay->input, now);
    pump_output(relay, now);
    if (now >= shed_deadline(relay))
        relay_input_shed(&relay->input);
    relay_input_pump(&relay->input, now); /* For the cancellations, and the room that was made. */
    relay_errors_pump(&relay->errors, relay_is_mcp(relay), false, now);

    uint64_t patience_end = relay_errors_patience_end(&relay->errors);

    if (patience_end > now)
        wake_by(relay, patience_end, now);
    if (!relay->told.startup_timeout)
        wake_by(relay, session_startup_deadline(relay->session), now);
    wake_by(relay, relay_output_deadline(&relay->output), now);
    wake_by(relay, shed_deadline(relay), now);
    tell_supervisor(relay, now);
}

/* Returns whether it found more of what the client had written. */
static bool read_leftovers(Relay *relay, uint64_t now)
{
    if (!relay->failure_message || !session_is_empty(relay->session) ||
        !port_is_open(&relay->output.client.port) || relay->leftover_bytes >= LEFTOVERS_MAX)
        return false;

    size_t size = relay_input_read_leftovers(&relay->input, now);

    relay->leftover_bytes += size;
    return size > 0;
}

static void step_finishing(Relay *relay, uint64_t now)
{
    const Sink *output = &relay->output.client;
    const Sink *errors = &relay->errors.client;
    bool is_impatient = relay_is_mcp(relay) || relay->failure_message;
    uint64_t give_up_at = 0;

    do
        pump_output(relay, now);
    while (read_leftovers(relay, now));
    sum_up_notices(relay);
    relay_errors_pump(&relay->errors, is_impatient, true, now);

    /* A pump stops early only at a stalled sink, so without one everything is delivered. */
    if (errors->is_stalled)
        give_up_at = is_impatient ? relay_errors_patience_end(&relay->errors) : UNLIMITED;
    if (output->is_stalled && give_up_at <= now)
        give_up_at = is_impatient ? output->stalled_since + FINISH_PATIENCE_MS : UNLIMITED;
    if (give_up_at > now) {
        wake_by(relay, give_up_at, now);
        return;
    }

    void (*done)(void *) = TAKE_PTR(relay->done);

    port_close(&relay->output.server);
    port_close(&relay->output.client.port);
    port_close(&relay->errors.server);
    done(relay->callbacks.context);
}

static void step(void *context)
{
    Relay *relay = context;

    if (!relay->is_finishing)
        step_running(relay, clock_now_ms());
    else if (relay->done)
        step_finishing(relay, clock_now_ms());
    else
        sink_flush(&relay->errors.client, clock_now_ms());
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    Relay *relay = context;
    Port *const ports[] = {&relay->input.server.port, &relay->output.server,
                           &relay->output.client.port, &relay->errors.client.port};

    (void)fd;
    (void)what;
    /* Before anyone is found too slow, try them: a socket wakes its writer only when it is mostly
     * empty, and we ourselves may have been stopped. */
    for (size_t i = 0; i < ARRAY_LEN(ports); i++)
        ports[i]->is_ready = port_is_open(ports[i]);
    relay->timer_deadline = UNLIMITED;
    step(relay);
}

static int open_ports(Relay *relay, const RelayFds *client, RelayFds *server, Error *err)
{
    const PortLoop *loop = &relay->loop;

    if (port_adopt(&relay->input.server.port, loop, &server->input, EV_WRITE, err) < 0 ||
        port_adopt(&relay->output.server, loop, &server->output, EV_READ, err) < 0 ||
        port_adopt(&relay->errors.server, loop, &server->errors, EV_READ, err) < 0 ||
        port_borrow(&relay->input.client, loop, client->input, EV_READ, err) < 0 ||
        port_borrow(&relay->output.client.port, loop, client->output, EV_WRITE, err) < 0)
        return -1;
    return port_borrow(&relay->errors.client.port, loop, client->errors, EV_WRITE, err);
}

int relay_new(struct event_base *base, const RelaySetup *setup, Relay **ret, Error *err)
{
    Relay *relay = xcalloc(1, sizeof *relay);
    RelayFds server = setup->server;

    relay->timeouts = setup->timeouts;
    relay->notifier = setup->notifier;
    relay->callbacks = setup->callbacks;
    relay->loop = (PortLoop){.base = base, .wake = step, .context = relay};
    relay->timer = must_have(evtimer_new(base, on_timer, relay));
    relay->timer_deadline = UNLIMITED;
    relay->session = session_new(setup->timeouts.startup_ms, setup->timeouts.request_ms);
    relay->guard = setup->guard;
    relay_input_init(&relay->input, relay->session, relay->guard);
    relay_output_init(&relay->output, relay->session, relay->guard, setup->timeouts.request_ms,
                      (AnswerSource){answer_deadline, take_answer, relay});
    relay_errors_init(&relay->errors);
    if (open_ports(relay, &setup->client, &server, err) < 0) {
        close_fd(&server.input);
        close_fd(&server.output);
        close_fd(&server.errors);
        relay_free(relay);
        return -1;
    }
    relay->errors.server.is_defused = setup->defuses;
    relay->output.server.is_defused = setup->defuses && relay->output.client.port.is_terminal;
    wake_by(relay, 0, 0);
    *ret = relay;
    return 0;
}

void relay_say(Relay *relay, const char *text)
{
    relay_errors_say(&relay->errors, text, clock_now_ms());
}

void relay_extend_startup(Relay *relay, uint64_t ms)
{
    relay->timeouts.startup_ms = deadline_after(relay->timeouts.startup_ms, ms);
    session_extend_startup(relay->session, ms);
}

size_t relay_waiting(const Relay *relay)
{
    return session_waiting(relay->session);
}

bool relay_is_mcp(const Relay *relay)
{
    return session_is_mcp(relay->session);
}

bool relay_has_lost_output(const Relay *relay)
{
    return relay->has_lost_output;
}

void relay_finish(Relay *relay, const RpcError *failure, void (*done)(void *context))
{
    if (relay->is_finishing)
        return;
    relay->is_finishing = true;
    relay->done = done;
    if (failure) {
        relay->failure_message = xstrdup(failure->message);
        relay->failure =
            (RpcError){failure->code, relay->failure_message, json_deep_copy(failure->data)};
    }
    relay_input_stop(&relay->input);
    wake_by(relay, 0, 0);
}

void relay_free(Relay *relay)
{
    if (!relay)
        return;
    relay_input_clear(&relay->input);
    relay_output_clear(&relay->output);
    relay_errors_clear(&relay->errors);
    event_free(relay->timer);
    session_free(relay->session);
    expiry_clear(&relay->startup_expiry);
    json_decref(relay->failure.data);
    free(relay->failure_message);
    free(relay);
}
