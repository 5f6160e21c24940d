#include "unit.h"

#include "base/cleanup.h"
#include "clients/endpoint.h"

/* "" stands for a URL whose hosts cannot be told. */
static void assert_leads_to(const char *url, const char *wanted)
{
    AUTO_STRLIST StrList endpoints = {0};

    assert_int_equal(endpoints_read(url, &endpoints), *wanted != '\0');

    AUTO_FREE char *all = strlist_join(&endpoints, " ");

    assert_string_equal(all, wanted);
}

static void finds_hosts_and_ports(void **state)
{
    (void)state;
    assert_leads_to("postgresql://db.test/app?sslmode=require", "db.test:5432");
    assert_leads_to("postgres://u:p@ss@a.test:1,[2001:db8::1]/app", "a.test:1 [2001:db8::1]:5432");
    assert_leads_to("postgres:///app", "localhost:5432");
    assert_leads_to("postgres:///app?port=7&host=b.test", "b.test:7");
    assert_leads_to("postgres:///app?host=/run/postgresql", "/run/postgresql");
    assert_leads_to("postgres://%2Frun%2fpostgresql/app", "/run/postgresql");
    assert_leads_to("REDIS://:secret@127.0.0.1", "localhost:6379");
    assert_leads_to("git.corp.test", "git.corp.test:443");
}

static void never_takes_a_password_for_a_host(void **state)
{
    (void)state;
    assert_leads_to("postgres://user:12/34@db.test/app", "");
    assert_leads_to("postgres://db.test/app?password=a@b", "");
    assert_leads_to("postgres://user:secret", "");
    assert_leads_to("host=db.test password=secret", "");
    assert_leads_to("postgres://${env:HOST}/app", "");
    assert_leads_to("postgres://*/app", "");
    assert_leads_to("postgres://[", "");
    assert_leads_to("other://db.test/app", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_hosts_and_ports),
        cmocka_unit_test(never_takes_a_password_for_a_host),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
