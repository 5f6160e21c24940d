/* The connection's state machine, over a pair of sockets. */
#include <malloc.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "gateway/http.h"
#include "unit.h"

#define PLAIN "POST /a?q HTTP/1.1\r\nHost: h\r\nContent-Length: 3\r\n\r\none"
#define CHUNKED                                                                              \
    "POST http://h/b HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n" \
    "1;x=y\r\nt\r\n2\r\nwo\r\n0\r\nA: b\r\n\r\n"
#define INNER "GET /inner HTTP/1.1\r\n\r\n"

enum {
    BODY_MAX = 64 << 10
};

typedef struct {
    struct event_base *loop;
    HttpServer *server;
    int fd;
} Peer;

static StrList heard; /* Each request as PATH=BODY, and the status of each refusal. */

static void on_fault(HttpCall *call, int status, const char *why)
{
    strlist_addf(&heard, "%d", status);
    http_respond(call, status, "text/plain", span_of(why));
}

static void on_head(void *context, HttpCall *call)
{
    (void)context;
    if (strcmp(http_path(call), "/closed") == 0)
        on_fault(call, 401, "no");
}

static void on_request(void *context, HttpCall *call, char *body, size_t size)
{
    (void)context;
    assert_true(size <= BODY_MAX && body[size] == '\0');
    strlist_addf(&heard, "%s=%s", http_path(call), body);
    http_respond(call, 200, NULL, (Span){0});
}

static Peer peer_connect(void)
{
    const HttpSetup setup = {1, BODY_MAX, 600000, on_head, on_request, on_fault, NULL};
    Peer peer = {.loop = must_have(event_base_new())};
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    peer.server = http_server_new(peer.loop, &setup);
    peer.fd = ends[0];
    http_server_accept(peer.server, ends[1]);
    return peer;
}

static void peer_send(const Peer *peer, Span bytes, size_t piece)
{
    for (size_t at = 0; at < bytes.length; at += piece) {
        assert_true(write(peer->fd, bytes.text + at, MIN(piece, bytes.length - at)) > 0);
        assert_int_equal(event_base_loop(peer->loop, EVLOOP_NONBLOCK), 0);
    }
}

/* Gives what was heard. Hanging up must leave nothing behind, in whatever state. */
static char *peer_leave(Peer *peer)
{
    char *all = strlist_join(&heard, " ");

    close_fd(&peer->fd);
    assert_int_equal(event_base_dispatch(peer->loop), 1);
    assert_int_equal(http_server_figures(peer->server)->connections, 0);
    assert_int_equal(http_server_figures(peer->server)->busy, 0);
    http_server_free(peer->server);
    event_base_free(peer->loop);
    strlist_clear(&heard);
    return all;
}

static char *hear(Span bytes, size_t piece)
{
    Peer peer = peer_connect();

    peer_send(&peer, bytes, piece);
    return peer_leave(&peer);
}

static void assert_heard(const char *bytes, const char *expected)
{
    for (size_t piece = 1; piece < 3 * strlen(bytes); piece *= 3) {
        AUTO_FREE char *all = hear(span_of(bytes), piece);

        assert_string_equal(all, expected);
    }
}

static void requests_do_not_depend_on_how_the_bytes_come(void **state)
{
    (void)state;
    assert_heard(PLAIN CHUNKED INNER PLAIN, "/a=one /b=two /inner= /a=one");
    assert_heard("GET /closed HTTP/1.1\r\n\r\n" PLAIN, "401 /a=one");
    assert_heard("GET / HTTP/1.0\r\n\r\n" PLAIN, "/=");
}

static void no_request_hides_in_another(void **state)
{
    static const char *const rests[] = {
        "Content-Length: 0\r\nContent-Length: 23\r\n\r\n",
        "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        "Content-Length: +0\r\n\r\n",
        "Content-Length : 23\r\n\r\n",
        "Content-Length: 18446744073709551616\r\n\r\n",
        "A: b\nContent-Length: 23\r\n\r\n",
        "A: b\r\n Content-Length: 23\r\n\r\n",
        "A: b\r\n\n",
        "A: b\n\r\n",
        "Transfer-Encoding: identity, chunked\r\n\r\n0\r\n\r\n",
        "Transfer-Encoding: chunked\r\n\r\n0\n\r\n",
        "Transfer-Encoding: chunked\r\n\r\n0\r\n\n",
        "Transfer-Encoding: chunked\r\n\r\n1\r\nxyz0\r\n\r\n",
        "Transfer-Encoding: chunked\r\n\r\n10000000000000000\r\n\r\n",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(rests); i++) {
        AUTO_FREE char *bytes = xasprintf("POST / HTTP/1.1\r\n%s" INNER, rests[i]);

        assert_heard(bytes, "400");
    }
    assert_heard("POST /closed HTTP/1.1\r\nContent-Length: 23\r\n\r\n" INNER, "401");
    assert_heard("POST / HTTP/1.1\r\nContent-Length: 65537\r\n\r\n" INNER, "413");
}

static void a_head_may_fill_its_cap(void **state)
{
    (void)state;
    for (int extra = 0; extra < 2; extra++) {
        int room = HTTP_HEAD_MAX - (int)strlen("GET / HTTP/1.1\r\nA: \r\n\r\n");
        AUTO_FREE char *bytes = xasprintf("GET / HTTP/1.1\r\nA: %0*d\r\n\r\n", room + extra, 0);
        AUTO_FREE char *all = hear(span_of(bytes), 1024);

        assert_string_equal(all, extra ? "431" : "/=");
    }
}

static void a_body_that_drips_takes_no_more_than_its_size(void **state)
{
    AUTO_FREE char *body = xasprintf("%02000d", 0);
    Peer peer = peer_connect();

    (void)state;
    peer_send(&peer, span_of("POST / HTTP/1.1\r\nContent-Length: 9999\r\n\r\n"), 100);

    size_t before = mallinfo2().uordblks;

    peer_send(&peer, span_of(body), 1);
    assert_true(mallinfo2().uordblks <= before + 10 * strlen(body));
    free(peer_leave(&peer));
}

/* For the sanitizers, and for the checks in peer_leave. */
static void damaged_and_cut_requests_leave_nothing(void **state)
{
    static const char whole[] = PLAIN CHUNKED;
    static const char marks[] = "\r\n :f\xff"; /* And its NUL. */

    (void)state;
    for (size_t at = 0; at < strlen(whole); at++) {
        free(hear((Span){whole, at}, sizeof whole));
        for (size_t i = 0; i < sizeof marks; i++) {
            AUTO_FREE char *bytes = xstrdup(whole);

            bytes[at] = marks[i];
            free(hear((Span){bytes, strlen(whole)}, at + 1));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_do_not_depend_on_how_the_bytes_come),
        cmocka_unit_test(no_request_hides_in_another),
        cmocka_unit_test(a_head_may_fill_its_cap),
        cmocka_unit_test(a_body_that_drips_takes_no_more_than_its_size),
        cmocka_unit_test(damaged_and_cut_requests_leave_nothing),
    };

    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
