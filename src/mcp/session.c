/* Every timed request has the same timeout, and progress moves a request to the back of the queue,
 * so the oldest one always has the nearest deadline. A question to the client (sampling or
 * elicitation) does not say which request it serves, so it pauses them all. */
#include "mcp/session.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

enum {
    QUESTIONS_MAX = 64
};

struct Session {
    uint64_t startup_ms, request_ms;
    uint64_t startup_deadline;
    bool is_mcp, has_started, has_replied, has_given_up, client_ended;
    bool used_number_id, used_digit_string_id;
    uint64_t untracked;
    Requests requests;
    uint64_t crowding_deadline; /* Set by an overfull table, and lifted only by a reply. */

    char *questions[QUESTIONS_MAX]; /* The ids of the server's open questions. */
    size_t question_count;
    uint64_t paused_since;
    uint64_t paused_ms; /* In the pauses that have ended. */
};

Session *session_new(uint64_t startup_ms, uint64_t request_ms)
{
    Session *session = xcalloc(1, sizeof *session);

    session->startup_ms = startup_ms;
    session->request_ms = request_ms;
    session->startup_deadline = UNLIMITED;
    session->crowding_deadline = UNLIMITED;
    requests_init(&session->requests);
    return session;
}

void session_free(Session *session)
{
    if (!session)
        return;
    for (size_t i = 0; i < session->question_count; i++)
        free(session->questions[i]);
    requests_clear(&session->requests);
    free(session);
}

static bool has_method(const Envelope *message, const char *quoted)
{
    return text_equal(message->method.text, quoted);
}

static uint64_t paused_in_all(const Session *session, uint64_t now)
{
    return session->paused_ms + (session->question_count > 0 ? now - session->paused_since : 0);
}

static void open_question(Session *session, const char *id, uint64_t now)
{
    if (session->client_ended || session->requests.counts[REQUEST_TIMED] == 0 ||
        session->question_count == QUESTIONS_MAX)
        return;
    if (session->question_count == 0)
        session->paused_since = now;
    session->questions[session->question_count++] = xstrdup(id);
}

/* Closes the questions with this id, or all of them for NULL. */
static void close_questions(Session *session, const char *id, uint64_t now)
{
    session->paused_ms = paused_in_all(session, now);
    session->paused_since = now;
    for (size_t i = session->question_count; i-- > 0;) {
        if (id && !text_equal(session->questions[i], id))
            continue;
        free(session->questions[i]);
        session->questions[i] = session->questions[--session->question_count];
    }
}

static Request *take_request(Session *session, Request *request, uint64_t now)
{
    requests_take(&session->requests, request);
    /* A question that outlives every request must not pause those that come later. */
    if (session->requests.counts[REQUEST_TIMED] == 0)
        close_questions(session, NULL, now);
    return request;
}

static void start_clock(const Session *session, Request *request, uint64_t now)
{
    request->started_ms = now;
    request->paused_before_ms = paused_in_all(session, now);
}

static void check_crowding(Session *session, uint64_t now)
{
    if (session->crowding_deadline == UNLIMITED && session_is_overfull(session))
        session->crowding_deadline = now + SESSION_CROWDING_MS;
}

static bool is_digit_string(const char *id)
{
    return id[0] == '"' && id[1] != '"' && text_equal(id + 1 + strspn(id + 1, "-0123456789"), "\"");
}

/* Clients take "1" as the reply to 1, so we do too, unless this client has used both forms. */
static Request *find_request(const Session *session, const char *id)
{
    Request *request = requests_find_id(&session->requests, id);

    if (request || (session->used_number_id && session->used_digit_string_id))
        return request;

    Token other;

    return token_of_other_type(&other, id) ? requests_find_id(&session->requests, other.text)
                                           : NULL;
}

/* Returns NULL for what is no request, or cannot be tracked. */
static Request *add_request(Session *session, const Envelope *message, RequestKind kind)
{
    /* Other data has keys named "id" and "method" too, and a plain command may be fed with it. */
    if (!message->has_method || !(message->is_jsonrpc || session->is_mcp))
        return NULL;
    if (message->id_too_long) {
        session->is_mcp = true;
        session->untracked++;
    }
    if (!*message->id.text)
        return NULL;
    session->is_mcp = true;
    session->used_number_id |= message->id.text[0] != '"';
    session->used_digit_string_id |= is_digit_string(message->id.text);
    return requests_add(&session->requests, message, kind);
}

static void cancel_request(Session *session, const char *id, uint64_t now)
{
    Request *request = requests_find_id(&session->requests, id);

    if (!request)
        return;
    free(take_request(session, request, now));
    /* The server owes no first reply now. The next request starts that clock afresh. */
    if (session_waiting(session) == 0)
        session->startup_deadline = UNLIMITED;
}

void session_from_client(Session *session, const Envelope *message, uint64_t now)
{
    bool stays_open =
        has_method(message, "\"subscriptions/listen\"") || has_method(message, "\"tasks/result\"");
    Request *request = add_request(session, message, stays_open ? REQUEST_OPEN : REQUEST_TIMED);

    if (request) {
        start_clock(session, request, now);
        check_crowding(session, now);
        if (!stays_open && !session->has_started && session->startup_deadline == UNLIMITED)
            session->startup_deadline = deadline_after(now, session->startup_ms);
    } else if (has_method(message, "\"notifications/cancelled\"")) {
        cancel_request(session, message->request_id.text, now);
    } else if (message->has_outcome) {
        close_questions(session, message->id.text, now);
    }
}

void session_undelivered(Session *session, const Envelope *message, uint64_t stalled_since,
                         uint64_t now)
{
    Request *request = add_request(session, message, REQUEST_UNDELIVERED);

    if (request)
        request->started_ms = stalled_since;
    else
        session_from_client(session, message, now);
}

void session_client_ended(Session *session, uint64_t now)
{
    session->client_ended = true;
    close_questions(session, NULL, now);
}

static void end_startup(Session *session)
{
    session->has_started = true;
    session->startup_deadline = UNLIMITED;
}

static void note_progress(Session *session, const char *token, uint64_t now)
{
    Request *request = requests_find_token(&session->requests, token);

    if (!request || request->kind != REQUEST_TIMED)
        return;
    start_clock(session, request, now);
    requests_make_newest(&session->requests, request);
    /* Without a handshake the first request may be a long call, and this server is at work on it.
     */
    if (!text_equal(request->method, "initialize"))
        end_startup(session);
}

static bool note_reply(Session *session, const Envelope *message, uint64_t now)
{
    const char *id = message->id.text;
    Request *request = *id ? find_request(session, id) : NULL;

    if (request || message->is_jsonrpc) {
        session->is_mcp = true;
        session->has_replied = true;
        end_startup(session);
    }
    if (!request)
        return !*id || !session->has_given_up;
    free(take_request(session, request, now));
    session->crowding_deadline = UNLIMITED;
    check_crowding(session, now);
    return true;
}

bool session_from_server(Session *session, const Envelope *message, uint64_t now)
{
    if (message->has_outcome)
        return note_reply(session, message, now);
    if (has_method(message, "\"notifications/progress\""))
        note_progress(session, message->progress_token.text, now);
    else if (has_method(message, "\"notifications/cancelled\""))
        close_questions(session, message->request_id.text, now);
    else if (*message->id.text && (has_method(message, "\"sampling/createMessage\"") ||
                                   has_method(message, "\"elicitation/create\"")))
        open_question(session, message->id.text, now);
    return true;
}

bool session_drops_replies(const Session *session)
{
    return session->has_given_up;
}

bool session_is_mcp(const Session *session)
{
    return session->is_mcp;
}

bool session_has_replied(const Session *session)
{
    return session->has_replied;
}

size_t session_waiting(const Session *session)
{
    return session->requests.count - session->requests.counts[REQUEST_OPEN];
}

bool session_is_empty(const Session *session)
{
    return session->requests.count == 0;
}

uint64_t session_untracked(const Session *session)
{
    return session->untracked;
}

bool session_is_overfull(const Session *session)
{
    return session->requests.count > SESSION_WAITING_MAX ||
           session->requests.bytes > SESSION_BYTES_MAX;
}

void session_extend_startup(Session *session, uint64_t ms)
{
    session->startup_ms = deadline_after(session->startup_ms, ms);
    session->startup_deadline = deadline_after(session->startup_deadline, ms);
}

uint64_t session_startup_deadline(const Session *session)
{
    return session->startup_deadline;
}

static uint64_t timed_deadline(const Session *session)
{
    const Request *oldest = requests_oldest(&session->requests, REQUEST_TIMED);

    if (!oldest || session->request_ms > UNLIMITED / SESSION_PAUSE_FACTOR)
        return UNLIMITED;

    uint64_t unpaused = deadline_after(oldest->started_ms, session->request_ms);
    uint64_t latest = deadline_after(unpaused, session->request_ms * SESSION_PAUSE_FACTOR);

    /* It arrived during the pause that still goes on. */
    if (oldest->paused_before_ms > session->paused_ms)
        return latest;

    uint64_t deadline = deadline_after(unpaused, session->paused_ms - oldest->paused_before_ms);

    if (session->question_count > 0 && deadline > session->paused_since)
        return latest;
    return deadline_earlier(deadline, latest);
}

uint64_t session_request_deadline(const Session *session)
{
    if (session->requests.counts[REQUEST_UNDELIVERED] > 0)
        return 0;
    if (session_is_overfull(session))
        return deadline_earlier(session->crowding_deadline, timed_deadline(session));
    return timed_deadline(session);
}

bool session_take_due(Session *session, uint64_t now, DueRequest *ret)
{
    Requests *requests = &session->requests;
    RequestKind kind = REQUEST_TIMED;
    bool is_crowded_out = false;

    if (session_request_deadline(session) > now)
        return false;
    if (requests->counts[REQUEST_UNDELIVERED] > 0) {
        kind = REQUEST_UNDELIVERED;
    } else if (timed_deadline(session) > now) {
        is_crowded_out = true;
        if (requests->counts[REQUEST_OPEN] > requests->counts[REQUEST_TIMED])
            kind = REQUEST_OPEN;
    }

    Request *request = requests_oldest(requests, kind);

    *ret = (DueRequest){
        .request = request,
        .is_crowded_out = is_crowded_out,
        .reached = is_crowded_out ? requests->count : now - request->started_ms,
        /* The protocol forbids cancelling `initialize`. */
        .should_cancel = kind != REQUEST_UNDELIVERED && !text_equal(request->method, "initialize"),
    };
    take_request(session, request, now);
    session->has_given_up = true;
    return true;
}

Request *session_take_any(Session *session, uint64_t now)
{
    for (int kind = 0; kind < REQUEST_KINDS; kind++) {
        Request *request = requests_oldest(&session->requests, kind);

        if (request) {
            session->has_given_up = true;
            return take_request(session, request, now);
        }
    }
    return NULL;
}
