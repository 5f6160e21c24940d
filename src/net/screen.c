#include "net/screen.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

enum {
    READ_SIZE = 8 * 1024,
    SCREENED_MAX = 16 * 1024 * 1024, /* Beyond this, a connection may hold one read at most. */
    HEAR_SIZE = 4096,
};

void screen_start(Screen *screen)
{
    screen->held = must_have(evbuffer_new());
    screen->cleared = must_have(evbuffer_new());
    screen->inspector.http_only = screen->forwarder != NULL;
}

void screen_clear(Screen *screen)
{
    if (!screen->held)
        return;
    screen->broker->screened_size -= screen->charged;
    evbuffer_free(screen->held);
    evbuffer_free(screen->cleared);
}

bool screen_is_holding(const Screen *screen)
{
    return screen->held && evbuffer_get_length(screen->held) > screen->cleared_early &&
           evbuffer_get_length(screen->cleared) == 0;
}

/* A client that has looked the name up itself may give the answer in its place. */
static bool is_dialled_site(Screen *screen, const Host *site)
{
    Host named = *site;

    if (site->is_address)
        (void)standins_find(&screen->broker->standins, &site->address, &named);
    return text_equal(named.text, screen->attempt->host.text);
}

/* A rule for an address allows whatever is there, so such a connection may name any site that is
 * not denied. */
static bool admit_site(Screen *screen, const char *field, const Host *site)
{
    const Attempt *attempt = screen->attempt;
    const HostRule *denial;

    if (!site->text[0] || is_dialled_site(screen, site))
        return true;
    denial = rules_find_denial(screen->broker->policy, site, attempt->port);
    if (!denial && attempt->host.is_address && !screen->forwarder)
        return true;
    deny_other_site(&screen->broker->denials, attempt, field, site, denial);
    return false;
}

static bool admit_request(Screen *screen, const HttpRequest *request)
{
    /* A proxy may answer TRACE itself, with the credentials that we added. */
    if (screen->forwarder && (request->is_connect || span_is(request->method, "TRACE"))) {
        deny_proxy_method(&screen->broker->denials, screen->attempt);
        return false;
    }
    return admit_site(screen, "HTTP Host", &request->host) &&
           admit_site(screen, "HTTP request target", &request->target_host);
}

static bool admit_any_site(Screen *screen, const char *protocol)
{
    const Attempt *attempt = screen->attempt;
    Host dialled = screen->dialled ? host_from_address(screen->dialled) : attempt->host;

    if (dialled.is_address &&
        rules_judge_connection(screen->broker->policy, &dialled, attempt->port).kind ==
            VERDICT_ALLOWED)
        return true;
    deny_any_site(&screen->broker->denials, attempt, protocol, screen->dialled);
    return false;
}

static void clear_bytes(Screen *screen, const void *bytes, size_t size)
{
    size_t skipped = size < screen->cleared_early ? size : screen->cleared_early;

    if (evbuffer_add(screen->cleared, (const uint8_t *)bytes + skipped, size - skipped) < 0)
        out_of_memory();
    screen->cleared_early -= skipped;
}

/* An offer to switch to HTTP/2 is left out, so that the client stays with what can be read. Only
 * the first line can have been cleared early, and never for a proxy. */
static void clear_request(Screen *screen, const HttpRequest *request, Span head)
{
    const Attempt *attempt = screen->attempt;
    AUTO_FREE char *rewritten = NULL;

    if (screen->forwarder)
        rewritten = http_request_for_proxy(
            request, host_text(&attempt->host, attempt->port == 80 ? 0 : attempt->port).text,
            screen->forwarder->credentials);
    else if (request->offers_h2c)
        rewritten = http_request_without_upgrade(request, head);
    if (rewritten)
        clear_bytes(screen, rewritten, strlen(rewritten));
    else
        clear_bytes(screen, head.text, head.length);
    evbuffer_drain(screen->held, head.length);
}

static bool act_on(Screen *screen, Flow *flow, const Finding *found, Span held)
{
    switch (found->kind) {
    case FINDING_UNDECIDED:
        clear_bytes(screen, held.text, held.length);
        screen->cleared_early = held.length;
        screen->needs_more = true;
        return true;
    case FINDING_INCOMPLETE:
        screen->needs_more = true;
        return true;
    case FINDING_PLAIN:
    case FINDING_TLS_HELLO:
        flow->allowance = found->size;
        return admit_site(screen, "TLS server name", &found->server_name);
    case FINDING_HTTP_REQUEST:
        if (!admit_request(screen, &found->request))
            return false;
        clear_request(screen, &found->request, (Span){held.text, found->size});
        flow->allowance = found->body_size;
        return true;
    case FINDING_ANY_SITE:
    case FINDING_UNREADABLE:
        flow->allowance = FLOW_UNLIMITED;
        return found->kind == FINDING_UNREADABLE || admit_any_site(screen, found->protocol);
    case FINDING_BROKEN:
        deny_broken(&screen->broker->denials, screen->attempt, found->protocol);
        return false;
    case FINDING_AWAIT_ANSWER:
        break;
    }
    return true;
}

static bool can_place(const Screen *screen, const Flow *flow)
{
    return evbuffer_get_length(screen->held) > 0 &&
           (flow->allowance > 0 ||
            (!screen->needs_more && !inspector_wants_to_hear(&screen->inspector)));
}

static bool place_held(Screen *screen, Flow *flow)
{
    while (can_place(screen, flow)) {
        size_t size = evbuffer_get_length(screen->held);
        const uint8_t *bytes = must_have(evbuffer_pullup(screen->held, -1));

        if (flow->allowance == 0) {
            Finding found = inspector_next(&screen->inspector, bytes, size);

            if (!act_on(screen, flow, &found, (Span){(const char *)bytes, size}))
                return false;
            continue;
        }
        if (size > flow->allowance)
            size = (size_t)flow->allowance;
        if (flow->allowance != FLOW_UNLIMITED)
            flow->allowance -= size;
        clear_bytes(screen, bytes, size);
        evbuffer_drain(screen->held, size);
    }
    return true;
}

static bool send_cleared(Screen *screen, Flow *flow)
{
    while (evbuffer_get_length(screen->cleared) > 0) {
        int sent = evbuffer_write(screen->cleared, flow->to);

        if (sent < 0)
            return false;
        *flow->counter += (uint64_t)sent;
    }
    return true;
}

static ssize_t read_more(Screen *screen, const Flow *flow)
{
    uint8_t bytes[READ_SIZE];
    size_t room = INSPECT_HOLD_MAX - evbuffer_get_length(screen->held);
    ssize_t got = recv(flow->from, bytes, room < sizeof bytes ? room : sizeof bytes, 0);

    if (got <= 0)
        return got;
    if (evbuffer_add(screen->held, bytes, (size_t)got) < 0)
        out_of_memory();
    screen->needs_more = false;
    return got;
}

static FlowState move_out(Screen *screen, Flow *flow, bool *ret_refused)
{
    for (bool has_read = false;; has_read = true) {
        FlowState state;
        ssize_t got;

        if (!place_held(screen, flow)) {
            *ret_refused = true;
            return FLOW_FAILED;
        }
        if (!send_cleared(screen, flow))
            return flow_state_after_write();
        state = flow_move(flow);
        if (state != FLOW_PAUSED)
            return state;
        if (!screen->needs_more && evbuffer_get_length(screen->held) > 0)
            return FLOW_PAUSED;
        if (has_read)
            return FLOW_WANTS_READ;
        got = read_more(screen, flow);
        if (got <= 0)
            return flow_state_after_read(got);
    }
}

/* A buffer keeps the whole block of a long head for as long as one byte in it is left. */
static void shrink_held(Screen *screen)
{
    struct evbuffer *small = must_have(evbuffer_new());
    size_t size = evbuffer_get_length(screen->held);

    if (evbuffer_add(small, evbuffer_pullup(screen->held, -1), size) < 0)
        out_of_memory();
    evbuffer_free(screen->held);
    screen->held = small;
}

/* The supervisor's memory is outside the server's limit, so the server must not fill it. */
static bool charge(Screen *screen)
{
    Broker *broker = screen->broker;
    size_t size = evbuffer_get_length(screen->held) + evbuffer_get_length(screen->cleared);

    if (screen->charged > READ_SIZE && size < screen->charged && evbuffer_get_length(screen->held))
        shrink_held(screen);
    broker->screened_size += size - screen->charged;
    screen->charged = size;
    if (size <= READ_SIZE || broker->screened_size <= SCREENED_MAX)
        return true;
    deny_over_cap(&broker->denials, screen->attempt, "too many long requests are unfinished");
    return false;
}

FlowState screen_move_out(Screen *screen, Flow *flow, bool *ret_refused)
{
    FlowState state = move_out(screen, flow, ret_refused);

    if (!*ret_refused && !charge(screen))
        *ret_refused = true;
    return *ret_refused ? FLOW_FAILED : state;
}

FlowState screen_move_in(Screen *screen, Flow *flow)
{
    uint8_t bytes[HEAR_SIZE];
    FlowState state;
    ssize_t got;

    /* After a hello the allowance counts the bytes that have been heard; at other times there is
     * no limit. */
    if (!inspector_wants_to_hear(&screen->inspector))
        flow->allowance = FLOW_UNLIMITED;
    else if (flow->allowance == FLOW_UNLIMITED)
        flow->allowance = 0;
    state = flow_move(flow);
    if (state != FLOW_PAUSED)
        return state;
    got = recv(flow->from, bytes, sizeof bytes, MSG_PEEK);
    if (got <= 0)
        return flow_state_after_read(got);
    inspector_hear(&screen->inspector, bytes, (size_t)got);
    flow->allowance = (uint64_t)got;
    state = flow_move(flow);
    return state == FLOW_PAUSED ? FLOW_WANTS_READ : state;
}
