#include "hosts.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "base/text.h"
#include "net/rules.h"
#include "net/scope.h"
#include "net/standin.h"

static uint16_t web_ports[] = {80, 443};
static NetworkPolicy policy;

static void set_rules(HostRules *rules, const char *list)
{
    AUTO_STRLIST StrList texts = {0};
    Error err;

    while (rules->count > 0)
        host_rule_clear(&rules->items[--rules->count]);
    free(TAKE_PTR(rules->items));
    strlist_split(&texts, list, " ");
    for (size_t i = 0; i < texts.count; i++)
        assert_int_equal(host_rule_parse(texts.items[i], LIST_APPEND(rules), &err), 0);
}

static void use(const char *allowed, const char *denied, bool deny_local)
{
    set_rules(&policy.allowed_hosts, allowed);
    set_rules(&policy.denied_hosts, denied);
    policy.allowed_ports = (Ports){web_ports, ARRAY_LEN(web_ports)};
    policy.deny_local = deny_local;
}

static VerdictKind to_connect(const char *text, uint16_t port)
{
    Host parsed = host(text);

    return rules_judge_connection(&policy, &parsed, port).kind;
}

static VerdictKind to_look_up(const char *text)
{
    Host parsed = host(text);

    return rules_judge_lookup(&policy, &parsed).kind;
}

static VerdictKind to_dial(const char *text, uint16_t port)
{
    return rules_judge_dial(&policy, &(Endpoint){host(text).address, port}, false).kind;
}

static void names_match_by_whole_labels(void **state)
{
    (void)state;
    use("a.test *.b.test db.test:5432", "", true);
    assert_int_equal(to_connect("A.Test.", 443), VERDICT_ALLOWED);
    assert_int_equal(to_connect("x.y.b.test", 80), VERDICT_ALLOWED);
    assert_int_equal(to_connect("db.test", 5432), VERDICT_ALLOWED);
    assert_int_equal(to_connect("db.test", 443), VERDICT_PORT_UNLISTED);
    assert_int_equal(to_connect("a.test", 5432), VERDICT_PORT_UNLISTED);
    assert_int_equal(to_connect("x.a.test", 443), VERDICT_HOST_UNLISTED);
    assert_int_equal(to_connect("b.test", 443), VERDICT_HOST_UNLISTED);
    assert_int_equal(to_connect("xb.test", 443), VERDICT_HOST_UNLISTED);
    assert_int_equal(to_connect("x.b.test.evil", 443), VERDICT_HOST_UNLISTED);
}

static void ranges_keep_to_their_family(void **state)
{
    (void)state;
    use("203.0.113.64/27 ::/0", "", true);
    assert_int_equal(to_connect("203.0.113.95", 80), VERDICT_ALLOWED);
    assert_int_equal(to_connect("::ffff:203.0.113.64", 80), VERDICT_ALLOWED);
    assert_int_equal(to_connect("2001:db8::1", 80), VERDICT_ALLOWED);
    assert_int_equal(to_connect("203.0.113.96", 80), VERDICT_HOST_UNLISTED);
    assert_int_equal(to_look_up("a.test"), VERDICT_HOST_UNLISTED);
}

static void denying_beats_allowing(void **state)
{
    (void)state;
    use("* db.test:5432", "db.test half.test:80 both.test:80 both.test:443 203.0.113.0/24", false);
    assert_int_equal(to_connect("db.test", 5432), VERDICT_DENIED);
    assert_int_equal(to_connect("half.test", 80), VERDICT_DENIED);
    assert_int_equal(to_connect("half.test", 443), VERDICT_ALLOWED);
    assert_int_equal(to_look_up("half.test"), VERDICT_ALLOWED);
    assert_int_equal(to_look_up("both.test"), VERDICT_DENIED);
    assert_int_equal(to_dial("203.0.113.1", 443), VERDICT_DENIED);
    assert_int_equal(to_dial("64:ff9b::203.0.113.1", 443), VERDICT_DENIED);
    assert_int_equal(to_dial("2002:cb00:7101::", 443), VERDICT_DENIED);

    use("*", "127.0.0.0/8 ::1", false);
    assert_int_equal(to_dial("0.0.0.0", 443), VERDICT_DENIED);
    assert_int_equal(to_dial("::", 443), VERDICT_DENIED);
    assert_int_equal(to_dial("10.0.0.1", 443), VERDICT_ALLOWED);
}

static void assert_scope(const char *list, Scope expected)
{
    AUTO_STRLIST StrList texts = {0};

    strlist_split(&texts, list, " ");
    for (size_t i = 0; i < texts.count; i++) {
        Host parsed = host(texts.items[i]);

        if (!parsed.is_address || address_scope(&parsed.address) != expected)
            fail_msg("%s has the wrong scope", texts.items[i]);
    }
}

static void every_local_form_is_known(void **state)
{
    (void)state;
    assert_scope("0.0.0.0 0.1.2.3 127.9.9.9 10.0.0.0 172.16.0.0 172.31.255.255 192.168.1.1 "
                 "169.254.0.1 100.64.0.0 100.127.255.255 224.0.0.1 255.255.255.255 :: ::1 fc00::1 "
                 "fdff::1 fe80::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 ::ffff:0:10.0.0.1 "
                 "64:ff9b::10.0.0.1 64:ff9b:1::8.8.8.8 2002:7f00:1:: 2001:0:1::1",
                 SCOPE_LOCAL);
    assert_scope("9.255.255.255 172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0 192.0.2.1 "
                 "198.51.100.1 203.0.113.1 198.18.0.1 2001:db8::1 64:ff9b::203.0.113.1 "
                 "2002:cb00:7101::",
                 SCOPE_PUBLIC);
    assert_scope("169.254.169.254 ::ffff:169.254.169.254 64:ff9b::169.254.169.254 fd00:ec2::254 "
                 "100.100.100.200 168.63.129.16",
                 SCOPE_METADATA);
}

static void metadata_needs_an_exact_rule_and_local_addresses(void **state)
{
    (void)state;
    use("* 169.254.169.254/31", "", false);
    assert_int_equal(to_dial("169.254.169.254", 80), VERDICT_METADATA);
    use("169.254.169.254:80", "", false);
    assert_int_equal(to_dial("169.254.169.254", 80), VERDICT_ALLOWED);
    assert_int_equal(to_dial("169.254.169.254", 443), VERDICT_METADATA);
    use("169.254.169.254:80", "", true);
    assert_int_equal(to_dial("169.254.169.254", 80), VERDICT_LOCAL);
}

static void odd_hosts_are_refused(void **state)
{
    static const char *const odd[] = {
        "",        ".",       "a..b",  ".a",   "a.b..", "a b",      "a/b", "u@a",
        "a:65536", "a:80:80", "a:80x", "[::1", "[a]",   "[::1]x80", "::1", "\xc3\xbc.test",
    };
    Host parsed;
    uint16_t port;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(odd); i++)
        if (host_parse_authority(odd[i], strlen(odd[i]), &parsed, &port))
            fail_msg("'%s' was taken", odd[i]);
    assert_false(host_parse("a.test\0.evil", 12, &parsed));
    assert_true(host_parse_authority("[2001:DB8:0::1]:8", 17, &parsed, &port));
    assert_string_equal(host_text(&parsed, port).text, "[2001:db8::1]:8");
}

static void a_full_table_forgets_the_stalest_name(void **state)
{
    Standins standins = {0};
    Host busy = host("busy.test");
    Host idle = host("idle.test");
    Address of_busy = standins_assign(&standins, &busy, AF_INET6);
    Address of_idle = standins_assign(&standins, &idle, AF_INET);
    Host found = {0};

    (void)state;
    for (int i = 0; i < STANDINS_MAX; i++) {
        Host other = {0};

        text_format(other.text, sizeof other.text, "n%d.test", i);
        standins_assign(&standins, &other, AF_INET);
        assert_true(standins_find(&standins, &of_busy, &found));
    }
    assert_string_equal(found.text, "busy.test");
    assert_false(standins_find(&standins, &of_idle, &found));
    assert_int_equal(standins.count, STANDINS_MAX);
    standins_clear(&standins);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_by_whole_labels),
        cmocka_unit_test(ranges_keep_to_their_family),
        cmocka_unit_test(denying_beats_allowing),
        cmocka_unit_test(every_local_form_is_known),
        cmocka_unit_test(metadata_needs_an_exact_rule_and_local_addresses),
        cmocka_unit_test(odd_hosts_are_refused),
        cmocka_unit_test(a_full_table_forgets_the_stalest_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
