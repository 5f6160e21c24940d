#include "unit.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "transcript.h"

#define READS_AS(text, expected) reads_as(text, sizeof(text) - 1, accepted, expected)
#define GET(site) "GET / HTTP/1.1\r\nHost: " site "\r\n\r\n"
#define POST(headers) "POST / HTTP/1.1\r\nHost: a\r\n" headers "\r\n\r\n"
#define CHUNKED POST("Transfer-Encoding: chunked")

/* `record`, `message` and `size` are the lengths of the record, the hello and its extensions. */
#define RANDOM "0123456789abcdef0123456789abcdef"
#define HELLO(record, message, size, extensions) \
    "\26\3\1\0" record "\1\0\0" message "\3\3" RANDOM "\0\0\2\23\1\1\0\0" size extensions
#define NAME(letter) "\0\0\0\6\0\4\0\0\1" letter
#define HELLO_TO(letter) HELLO("\71", "\65", "\12", NAME(letter))

static const uint8_t accepted[] = "\26\3\3\0\172\2\0\0\166\3\3" RANDOM;
static const uint8_t retry[] = "\26\3\3\0\130\2\0\0\124\3\3"
                               "\xcf\x21\xad\x74\xe5\x9a\x61\x11\xbe\x1d\x8c\x02\x1e\x65\xb8\x91"
                               "\xc2\xa2\x11\x16\x7a\xbb\x8c\x5e\x07\x9e\x09\xe2\xc8\xa8\x33\x9c";

static void reads_as(const char *text, size_t size, const uint8_t *answer, const char *expected)
{
    for (size_t piece = size > 1000 ? 4093 : 1; piece < 2 * size; piece = piece * 2 + 1) {
        AUTO_FREE char *found = transcript((const uint8_t *)text, size, piece, answer);

        if (strcmp(found, expected) != 0)
            fail_msg("in pieces of %zu, '%.80s' reads as '%s'", piece, text, found);
    }
}

static void every_request_is_read(void **state)
{
    (void)state;
    READS_AS(GET("A.:80") "\r\n" GET("[::1]") GET("b"), "a ::1 b");
    READS_AS("\r\nPURGE http://b:1?x HTTP/1.0\r\nhost:a\r\n\r\n", "a b");
    READS_AS("CONNECT b:443 HTTP/1.1\r\n\r\n" HELLO_TO("c"), "b c");
    READS_AS(POST("Content-Length: 27") GET("x") GET("b"), "a b");
    READS_AS(CHUNKED "1B;e\r\n" GET("x") "\r\n0\r\nT: 1\r\n\r\n" GET("b"), "a b");
    READS_AS(GET("a") "\201frame\r\n\r\n", "a broken");
}

static void an_upgrade_ends_the_reading_only_if_other_bytes_follow(void **state)
{
    (void)state;
    READS_AS(POST("Upgrade: websocket") "\201\2hi", "a unreadable");
    READS_AS(POST("Upgrade: websocket") GET("b"), "a b");
    READS_AS(POST("Upgrade: h2c") "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "a any-site");
}

static void what_servers_read_in_two_ways_is_refused(void **state)
{
    static const char *const heads[] = {
        POST("Host: a"),
        POST("Host : b"),
        POST(" folded"),
        POST("X: 1\nHost: b"),
        POST("X: 1\rHost: b"),
        POST("Content-Length: 1\r\nContent-Length: 1"),
        POST("Content-Length: +1"),
        POST("Content-Length: 1, 1"),
        POST("Content-Length: 18446744073709551617"),
        POST("Content-Length: 1\r\nTransfer-Encoding: chunked"),
        POST("Transfer-Encoding: chunked, identity"),
        "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
        GET("a, b"),
        GET("a@b"),
        "GET http://a@b/ HTTP/1.1\r\n\r\n",
        "GET http://a\\@b/ HTTP/1.1\r\n\r\n",
        "GET @b/ HTTP/1.1\r\n\r\n",
        "GET  / HTTP/1.1\r\n\r\n",
        "GET\t/\tHTTP/1.1\r\n\r\n",
        "GET\37/\37HTTP/1.1\r\n\r\n",
        "\205GET\240/ HTTP/1.1\r\n\r\n",
        " GET / HTTP/1.1\r\n\r\n",
        "\nGET / HTTP/1.1\r\n\r\n",
        "GET / HTTP/1.2\r\n\r\n",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(heads); i++)
        reads_as(heads[i], strlen(heads[i]), accepted, "broken");
    READS_AS(CHUNKED "0x1\r\n", "a broken");
    READS_AS(CHUNKED "1;\nx\r\n", "a broken");
    READS_AS(CHUNKED "1\r\nxy\r\n", "a broken");
    READS_AS(CHUNKED "0\r\nHost: b\r\n\r\n", "a broken");
}

static void a_request_without_a_version_may_name_any_site(void **state)
{
    (void)state;
    READS_AS("GET http://b/\r\n" GET("a"), "any-site");
    READS_AS("\r\nM-SEARCH  /\r\nHost: b\r\n\r\n", "any-site");
    READS_AS("OPTIONS * RTSP/1.0\r\nHost: b\r\n\r\n", "any-site");
    READS_AS(POST("Upgrade: x") "GET /\r\nHost: b\r\n\r\n", "a any-site");
    READS_AS("CONNECT {\"url\":\"nats://b\"}\r\n", "unreadable");
    READS_AS("get /key\r\n", "unreadable");
    READS_AS("PING\r\n*1\r\n", "unreadable");
}

static void padding_does_not_hide_a_request(void **state)
{
    AUTO_FREE char *method = xasprintf("%0*d / HTTP/1.1\r\nHost: b\r\n\r\n", 200000, 0);
    AUTO_FREE char *spaces = xasprintf("%*s", 200000, GET("b"));
    AUTO_FREE char *data = xasprintf("%0*d\n", 200000, 0);

    (void)state;
    reads_as(method, strlen(method), accepted, "broken");
    reads_as(spaces, strlen(spaces), accepted, "broken");
    reads_as(data, strlen(data), accepted, "unreadable");
}

static void other_protocols_are_never_held(void **state)
{
    static const char *const starts[] = {"P", "hello", "EHLO me", "SSH-2.0-x\r\n", "*1\r\n", "\25"};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(starts); i++) {
        Inspector inspector = {0};
        Finding found = inspector_next(&inspector, (const uint8_t *)starts[i], strlen(starts[i]));

        assert_true(found.kind == FINDING_UNDECIDED || found.kind == FINDING_UNREADABLE);
    }
    READS_AS("\26\1\0\0\1\0\0\0\0\0\0\0\324\7\0\0", "unreadable"); /* MongoDB, 278 bytes long. */
}

static void a_hello_gives_its_one_name(void **state)
{
    (void)state;
    READS_AS(HELLO_TO("A") "\26\3\3\0\1\1", "a unreadable");
    READS_AS("\0\0\0\10\4\322\26\60\0\0\0\10\4\322\26\57" HELLO_TO("a"), "a");
    READS_AS(HELLO("\63", "\57", "\4", "\376\15\0\0") "\27", "unreadable");
    READS_AS(HELLO("\103", "\77", "\24", NAME("a") NAME("b")), "broken");
    READS_AS(HELLO("\75", "\71", "\16", "\0\0\0\12\0\10\0\0\1a\0\0\1b"), "broken");
    READS_AS(HELLO("\72", "\65", "\12", NAME("a") "\1"), "broken");
    READS_AS(HELLO_TO("\0"), "broken");
    READS_AS("\26\3\1\0\0" HELLO_TO("a"), "broken");
    READS_AS("\25\0\0\0\2\1\132" HELLO_TO("a"), "broken");
}

static void a_second_hello_is_read_after_a_retry(void **state)
{
    static const char both[] = HELLO_TO("a") "\24\3\3\0\1\1\27\3\3\0\2\26\26" HELLO_TO("b") "\27";

    (void)state;
    reads_as(both, sizeof both - 1, retry, "a b unreadable");
}

static void a_request_for_a_proxy_names_the_dialled_host(void **state)
{
    static const char head[] = "GET http://a:22/p?q HTTP/1.1\r\nHost: a\r\n"
                               "proxy-authorization: own\r\nUpgrade: h2c\r\nX: 1\r\n\r\n";
    HttpRequest request = {0};
    AUTO_FREE char *rewritten = NULL;

    (void)state;
    assert_true(http_request_parse((Span){head, sizeof head - 1}, &request));
    rewritten = http_request_for_proxy(&request, "a:8080", "P: ours\r\n");
    assert_string_equal(rewritten,
                        "GET http://a:8080/p?q HTTP/1.1\r\nHost: a\r\nX: 1\r\nP: ours\r\n\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_request_is_read),
        cmocka_unit_test(an_upgrade_ends_the_reading_only_if_other_bytes_follow),
        cmocka_unit_test(what_servers_read_in_two_ways_is_refused),
        cmocka_unit_test(a_request_without_a_version_may_name_any_site),
        cmocka_unit_test(padding_does_not_hide_a_request),
        cmocka_unit_test(other_protocols_are_never_held),
        cmocka_unit_test(a_hello_gives_its_one_name),
        cmocka_unit_test(a_second_hello_is_read_after_a_retry),
        cmocka_unit_test(a_request_for_a_proxy_names_the_dialled_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
