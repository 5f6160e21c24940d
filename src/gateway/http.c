/* A connection's life: its socket, its deadlines, and its place among the others. */
#include <netinet/tcp.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "gateway/http_call.h"
#include "mcp/spool.h"
#include "net/events.h"

enum {
    READ_BYTES = 64 << 10,
    KEEP_ALIVE_MS = 120000, /* Longer than proxies keep theirs, so that they are first to close. */
    LINGER_MS = 2000,
};

static void empty(struct evbuffer *buffer)
{
    (void)evbuffer_drain(buffer, evbuffer_get_length(buffer));
}

static void end_turn(HttpCall *call)
{
    const HttpWatcher watcher = call->turn.watcher;

    call->server->figures.busy -= call->turn.is_let_in;
    free(call->turn.head);
    free(call->turn.headers);
    call->turn = (HttpTurn){0};
    empty(call->body);
    if (watcher.on_over)
        watcher.on_over(watcher.context);
}

static void call_free(HttpCall *call)
{
    TAILQ_REMOVE(&call->server->calls, call, link);
    call->server->figures.connections--;
    end_turn(call);
    event_free(call->readable);
    event_free(call->writable);
    event_free(call->deadline);
    evbuffer_free(call->input);
    evbuffer_free(call->body);
    evbuffer_free(call->extra_headers);
    evbuffer_free(call->output);
    close_fd(&call->fd);
    free(call);
}

static void await_next_request(HttpCall *call)
{
    bool is_last = call->turn.is_last;

    end_turn(call);
    event_arm(call->readable);
    if (is_last) {
        (void)shutdown(call->fd, SHUT_WR); /* If the peer has gone, the next read says so. */
        call->phase = LINGERING;
        event_arm_for(call->deadline, LINGER_MS);
        return;
    }
    TAILQ_REMOVE(&call->server->calls, call, link);
    TAILQ_INSERT_TAIL(&call->server->calls, call, link);
    call->phase = READING_HEAD;
    event_arm_for(call->deadline, call->is_known ? KEEP_ALIVE_MS : call->server->setup.client_ms);
    http_read(call);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    HttpCall *call = context;
    int written = evbuffer_get_length(call->output) ? evbuffer_write(call->output, fd) : 0;

    (void)what;
    if (written < 0 && !would_block()) {
        call_free(call);
        return;
    }

    bool was_stalled = call->is_stalled;

    call->is_stalled = evbuffer_get_length(call->output) > 0;
    event_set_armed(call->writable, call->is_stalled);
    if (call->is_stalled) {
        if (written > 0 || !was_stalled)
            event_arm_for(call->deadline, call->server->setup.client_ms);
    } else if (call->turn.is_answered) {
        await_next_request(call);
    } else if (call->phase == RESPONDING) {
        event_del(call->deadline);
        if (call->turn.watcher.on_drained)
            call->turn.watcher.on_drained(call->turn.watcher.context);
    }
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    static char chunk[READ_BYTES];
    HttpCall *call = context;

    (void)what;
    /* During a response we read only to notice that the client leaves. */
    if (call->phase == RESPONDING && evbuffer_get_length(call->input) > HTTP_HEAD_MAX) {
        event_del(call->readable);
        return;
    }

    ssize_t size = read(fd, chunk, sizeof chunk);

    if (size < 0 && would_block())
        return;
    if (size == 0 && call->turn.is_answered) {
        event_del(call->readable); /* It may have closed only its own half. */
    } else if (size <= 0) {
        call_free(call);
    } else if (call->phase != LINGERING) {
        buffer_add(call->input, chunk, (size_t)size);
        http_read(call);
    }
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    HttpCall *call = context;

    (void)fd, (void)what;
    if (call->phase < RESPONDING && call->turn.has_begun && !call->is_stalled)
        http_fault(call, 408, "the request came too slowly (see --client-timeout)");
    else
        call_free(call);
}

/* Strangers go first, so that nobody without the token can crowd out those who have it. */
static void make_room(HttpServer *server)
{
    HttpCall *call;
    HttpCall *chosen = NULL;
    size_t strangers = 0;

    TAILQ_FOREACH(call, &server->calls, link)
    strangers += !call->is_known;
    /* A few of them are newcomers who have not yet had the time to speak. */
    bool spares_strangers = strangers < HTTP_SPARE_CONNECTIONS / 2;

    for (call = TAILQ_FIRST(&server->calls); call && !chosen; call = TAILQ_NEXT(call, link))
        if (!call->turn.is_let_in && call->is_known == spares_strangers)
            chosen = call;
    if (chosen)
        call_free(chosen);
}

void http_server_accept(void *context, int fd)
{
    HttpServer *server = context;
    HttpCall *call = xcalloc(1, sizeof *call);
    const int on = 1;

    if (server->figures.connections >= server->setup.max_connections + HTTP_SPARE_CONNECTIONS)
        make_room(server);
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on); /* Without it, only slower. */
    *call = (HttpCall){
        .server = server,
        .fd = fd,
        .readable = must_have(event_new(server->loop, fd, EV_READ | EV_PERSIST, on_readable, call)),
        .writable =
            must_have(event_new(server->loop, fd, EV_WRITE | EV_PERSIST, on_writable, call)),
        .deadline = must_have(evtimer_new(server->loop, on_deadline, call)),
        .input = must_have(evbuffer_new()),
        .body = must_have(evbuffer_new()),
        .extra_headers = must_have(evbuffer_new()),
        .output = must_have(evbuffer_new()),
    };
    TAILQ_INSERT_TAIL(&server->calls, call, link);
    server->figures.connections++;
    event_arm(call->readable);
    event_arm_for(call->deadline, server->setup.client_ms);
}

HttpServer *http_server_new(struct event_base *loop, const HttpSetup *setup)
{
    HttpServer *server = xcalloc(1, sizeof *server);

    server->loop = loop;
    server->setup = *setup;
    TAILQ_INIT(&server->calls);
    return server;
}

void http_server_free(HttpServer *server)
{
    if (!server)
        return;
    for (HttpCall *call = TAILQ_FIRST(&server->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        call_free(call);
    }
    free(server);
}

const HttpFigures *http_server_figures(const HttpServer *server)
{
    return &server->figures;
}

void http_watch(HttpCall *call, HttpWatcher watcher)
{
    call->turn.watcher = watcher;
}
