#include "unit.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "net/link.h"

static WebLink link_of(const char *text)
{
    WebLink link = {0};
    Error err;

    if (link_parse(text, &link, &err) < 0)
        fail_msg("%s: %s", text, err.message);
    return link;
}

static void only_plain_web_links_pass(void **state)
{
    static const char *const refused[] = {
        "",
        "http://",
        "http:/a.example",
        "http:///a.example",
        "javascript:alert(1)",
        "-https://a.example",
        "https://a.example/ b",
        "https://a.example/\t",
        "https://a.example/\x7f",
        "https://a.example/\xc3\xa9",
        "https://a.example/`id`",
        "https://a.example/\"",
        "https://a.example/%",
        "https://a.example/%4g",
        "https://a.example\\@b.example/",
        "https://a.example:443@b.example/",
        "https://%6cocalhost/",
        "https://a.example:0/",
        "https://a.example:65536/",
        "http://127.1/",
        "http://127.0.0.01/",
        "http://0x7f.0.0.1/",
        "http://0x7f000001/",
        "http://2130706433/",
        "http://[::1/",
    };
    AUTO_FREE char *longest = xasprintf("http://a.example/%0*d", LINK_MAX - 17, 0);
    AUTO_FREE char *too_long = xasprintf("%s0", longest);
    WebLink link;
    Error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(refused); i++)
        if (link_parse(refused[i], &link, &err) == 0)
            fail_msg("accepted %s", refused[i]);
    assert_int_equal(link_parse(longest, &link, &err), 0);
    assert_int_equal(link_parse(too_long, &link, &err), -1);
}

static void the_origin_holds_no_more(void **state)
{
    static const char *const cases[][2] = {
        {"https://A.Example.:443/secret?secret#secret", "https://a.example"},
        {"http://a.example:443?b@c", "http://a.example:443"},
        {"http://[::1]:8080#x", "http://[::1]:8080"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        WebLink link = link_of(cases[i][0]);
        AUTO_FREE char *origin = link_origin(&link);

        assert_string_equal(origin, cases[i][1]);
    }
}

static void the_callback_port_is_found(void **state)
{
    static const struct {
        const char *rest;
        uint16_t port;
    } cases[] = {
        {"?redirect_uri=http%3A%2F%2Flocalhost%3A3334%2Fback", 3334},
        {"?a=b&&redirect_uri=http://127.0.0.1:8000&c=d", 8000},
        {"?redirect_uri=http%3a%2f%2f%5B%3A%3A1%5D%3A9000#x", 9000},
        {"?redirect_uri=https%3A%2F%2Fa.example%3A3334", 0},
        {"?redirect_uri=http://localhost.a.example:3334", 0},
        {"?post_logout_redirect_uri=http://localhost:3334", 0},
        {"#?redirect_uri=http://localhost:3334", 0},
        {"?a#&redirect_uri=http://localhost:3334", 0},
        {"?redirect_uri=%00", 0},
        {"?redirect_uri=", 0},
        {"?", 0},
        {"", 0},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *text = xasprintf("https://a.example/%s", cases[i].rest);

        assert_int_equal(link_of(text).callback_port, cases[i].port);
    }
}

static void a_link_opens_where_the_server_could_connect(void **state)
{
    static const struct {
        const char *rule; /* NULL for the mode full. */
        const char *link;
        LinkVerdict verdict;
    } cases[] = {
        {NULL, "https://a.example/", LINK_MAY_OPEN},
        {NULL, "http://localhost:8080/", LINK_LOCAL},
        {NULL, "http://app.localhost/", LINK_LOCAL},
        {NULL, "http://0.0.0.0/", LINK_LOCAL},
        {NULL, "http://[::ffff:7f00:1]/", LINK_LOCAL},
        {NULL, "http://192.168.1.1/", LINK_LOCAL},
        {NULL, "http://router/", LINK_LOCAL},
        {NULL, "http://printer.local/", LINK_LOCAL},
        {NULL, "http://wiki.corp/", LINK_LOCAL},
        {"a.example", "https://a.example/", LINK_MAY_OPEN},
        {"a.example", "https://a.example:8443/", LINK_UNLISTED},
        {"a.example", "https://b.example/", LINK_UNLISTED},
        {"*", "http://localhost/", LINK_LOCAL},
        {"*", "http://10.0.0.1/", LINK_LOCAL},
        {"localhost:8080", "http://127.0.0.1:8080/", LINK_MAY_OPEN},
        {"localhost:8080", "http://localhost:8081/", LINK_LOCAL},
        {"10.0.0.1", "http://10.0.0.1/", LINK_MAY_OPEN},
        {"sso.internal", "https://sso.internal/", LINK_MAY_OPEN},
    };
    uint16_t ports[] = {80, 443};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        WebLink link = link_of(cases[i].link);
        HostRule rule = {0};
        const NetworkPolicy policy = {
            .mode = cases[i].rule ? NETWORK_PARTIAL : NETWORK_FULL,
            .allowed_hosts = {&rule, cases[i].rule != NULL},
            .allowed_ports = {ports, ARRAY_LEN(ports)},
            .deny_local = true,
        };
        Error err;

        if (cases[i].rule)
            assert_int_equal(host_rule_parse(cases[i].rule, &rule, &err), 0);
        if (link_judge(&policy, &link) != cases[i].verdict)
            fail_msg("misjudged %s", cases[i].link);
        assert_int_not_equal(link_judge(&(NetworkPolicy){.mode = NETWORK_NONE}, &link),
                             LINK_MAY_OPEN);
        host_rule_clear(&rule);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_plain_web_links_pass),
        cmocka_unit_test(the_origin_holds_no_more),
        cmocka_unit_test(the_callback_port_is_found),
        cmocka_unit_test(a_link_opens_where_the_server_could_connect),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
