#include "unit.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "policy/host_rule.h"

static void every_form_is_read(void **state)
{
    static const struct {
        const char *typed, *text, *name;
        HostRuleKind kind;
        unsigned bits, port;
    } cases[] = {
        {"API.Example.com.", "api.example.com", "api.example.com", HOST_RULE_NAME, 0, 0},
        {"db.example.:5432", "db.example:5432", "db.example", HOST_RULE_NAME, 0, 5432},
        {"*.example.com:443", "*.example.com:443", "example.com", HOST_RULE_SUBDOMAINS, 0, 443},
        {"*", "*", NULL, HOST_RULE_ANY, 0, 0},
        {"*:22", "*:22", NULL, HOST_RULE_ANY, 0, 22},
        {"192.0.2.7", "192.0.2.7", NULL, HOST_RULE_RANGE, 128, 0},
        {"192.0.2.0/24:80", "192.0.2.0/24:80", NULL, HOST_RULE_RANGE, 120, 80},
        {"0.0.0.0/0", "0.0.0.0/0", NULL, HOST_RULE_RANGE, 96, 0},
        {"::ffff:192.0.2.7", "192.0.2.7", NULL, HOST_RULE_RANGE, 128, 0},
        {"2001:DB8:0::7", "2001:db8::7", NULL, HOST_RULE_RANGE, 128, 0},
        {"[2001:db8::7]:443", "[2001:db8::7]:443", NULL, HOST_RULE_RANGE, 128, 443},
        {"[2001:db8::/32]:443", "[2001:db8::/32]:443", NULL, HOST_RULE_RANGE, 32, 443},
        {"[2001:db8::]/32:443", "[2001:db8::/32]:443", NULL, HOST_RULE_RANGE, 32, 443},
    };
    Error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        HostRule rule = {0};

        if (host_rule_parse(cases[i].typed, &rule, &err) < 0)
            fail_msg("%s: %s", cases[i].typed, err.message);
        assert_string_equal(rule.text, cases[i].text);
        assert_string_equal(rule.name ? rule.name : "", cases[i].name ? cases[i].name : "");
        assert_int_equal(rule.kind, cases[i].kind);
        assert_int_equal(rule.prefix_bits, cases[i].bits);
        assert_int_equal(rule.port, cases[i].port);
        host_rule_clear(&rule);
    }
}

static void near_misses_show_the_right_spelling(void **state)
{
    static const char *const cases[][2] = {
        {"https://API.example.com/v1?key=SECRET", "did you mean 'api.example.com'?"},
        {"https://example.com/@scope/name", "did you mean 'example.com'?"},
        {"postgres://me:SECRET@db.example:5432/app", "did you mean 'db.example:5432'?"},
        {"redis://cache.example", "did you mean 'cache.example:PORT'?"},
        {"example.com/path", "did you mean 'example.com'?"},
        {"example.com:8080/", "did you mean 'example.com:8080'?"},
        {"*example.com", "did you mean '*.example.com'?"},
        {".example.com:443", "did you mean '*.example.com:443'?"},
        {"**.example.com", "did you mean '*.example.com'?"},
        {"api-*.example.com", "did you mean '*.example.com'?"},
        {"api.*.example.com", "did you mean '*.example.com'?"},
        {"example.*", "name each host"},
        {"*.", "name each host"},
        {"192.0.2.*", "did you mean '192.0.2.0/24'?"},
        {"192.0.2.7/24", "did you mean '192.0.2.0/24', or '192.0.2.7' alone?"},
        {"192.0.2.0/33", "from 0 to 32"},
        {"192.0.2.256", "neither a name nor an address"},
        {"0x7f000001", "neither a name nor an address"},
        {"example.com:0", "from 1 to 65535"},
        {"example.com:65536", "from 1 to 65535"},
        {"example.com:", "from 1 to 65535"},
        {"2001:db8::7:44300", "in brackets"},
        {"[::1", "in brackets"},
        {"[example.com]", "not a host name"},
        {"a..b", "not a host name"},
        {"", "not a host name"},
        {"b\xc3\xbc"
         "cher.example",
         "xn--"},
    };
    HostRule rule;
    Error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        if (host_rule_parse(cases[i][0], &rule, &err) == 0)
            fail_msg("accepted '%s'", cases[i][0]);

        AUTO_FREE char *text = xasprintf("%s | %s", err.message, err.mend);

        assert_contains(text, cases[i][1]);
        assert_null(strcasestr(text, "SECRET"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_is_read),
        cmocka_unit_test(near_misses_show_the_right_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
