#include "hosts.h"

#include <stdlib.h>

#include "base/cleanup.h"
#include "net/proxy.h"

static void assert_proxy(const char *url, const char *where, const char *credentials)
{
    Proxy proxy = {0};
    Error err;

    assert_int_equal(proxy_parse(url, &proxy, &err), 0);
    assert_string_equal(host_text(&proxy.host, proxy.port).text, where);
    assert_contains(proxy.credentials, credentials);
    assert_true(*credentials || !*proxy.credentials);
    free(proxy.credentials);
}

static void urls_are_read_as_people_write_them(void **state)
{
    (void)state;
    assert_proxy("proxy.test:3128", "proxy.test:3128", "");
    assert_proxy("HTTP://Proxy.test/", "proxy.test:80", "");
    assert_proxy("http://u:p@[::1]:8/", "[::1]:8", "Basic dTpw\r\n");
    assert_proxy("http://u@p.test", "p.test:80", "Basic dTo=\r\n");
    assert_proxy("http://u:%40%@p.test", "p.test:80", "Basic dTpAJQ==\r\n");
    assert_proxy("http://u:@%@p.test", "p.test:80", "Basic dTpAJQ==\r\n");
}

static void an_error_does_not_quote_the_url(void **state)
{
    static const char *const urls[] = {"https://u:secret@p.test", "http://u:secret@", "u:secret",
                                       "http://u:secret@p.test:99999"};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(urls); i++) {
        Proxy proxy;
        Error err;

        assert_int_equal(proxy_parse(urls[i], &proxy, &err), -1);
        assert_null(strstr(err.message, "secret"));
    }
}

static bool is_exempt(const char *no_proxy, const char *text, uint16_t port)
{
    Proxies proxies = {.https.port = 3128};
    Host parsed = host(text);
    bool applies;

    strlist_split(&proxies.exempt, no_proxy, ",");
    applies = proxies_apply(&proxies, &parsed, port);
    proxies_clear(&proxies);
    return !applies;
}

static void no_proxy_takes_every_common_form(void **state)
{
    (void)state;
    assert_true(is_exempt("*", "a.test", 80));
    assert_true(is_exempt("b,A.test", "x.a.test", 80));
    assert_true(is_exempt(".a.test", "a.test", 80));
    assert_true(is_exempt("*.a.test", "x.a.test", 80));
    assert_true(is_exempt("a.test:80", "a.test", 80));
    assert_true(is_exempt("10.0.0.0/8", "10.1.1.1", 80));
    assert_true(is_exempt("fd00::/8", "fd12::1", 80));
    assert_true(is_exempt("::1", "::1", 80));
    assert_false(is_exempt("a.test", "xa.test", 80));
    assert_false(is_exempt("a.test:80", "a.test", 443));
    assert_false(is_exempt("1.1,10.0.0.0/33,10.0.0.0/,.,<local>", "10.1.1.1", 80));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_read_as_people_write_them),
        cmocka_unit_test(an_error_does_not_quote_the_url),
        cmocka_unit_test(no_proxy_takes_every_common_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
