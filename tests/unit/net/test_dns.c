#include "hosts.h"

#include "net/dns_message.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1
#define HEADER "\22\64\1\0\0\1\0\0\0\0\0\0"
#define SRV "\0\41\0\1"
#define QUESTION "\1A\4test\0" SRV

static DnsQuery service_query(void)
{
    DnsQuery query = {0};

    assert_true(dns_query_parse(BYTES(HEADER QUESTION "ignored"), &query));
    return query;
}

static void a_query_is_read_and_each_cut_of_it_is_refused(void **state)
{
    DnsQuery query = service_query();

    (void)state;
    assert_string_equal(query.name.text, "a.test");
    assert_int_equal(query.type, ns_t_srv);
    for (size_t size = 0; size < sizeof(HEADER QUESTION) - 1; size++)
        assert_false(dns_query_parse((const uint8_t *)HEADER QUESTION, size, &query));
    assert_false(dns_query_parse(BYTES(HEADER "\300\14" SRV), &query));
    assert_false(dns_query_parse(BYTES("\0\0\201\0\0\1\0\0\0\0\0\0" QUESTION), &query));
    assert_false(dns_query_parse(BYTES("\0\0\1\0\0\2\0\0\0\0\0\0" QUESTION QUESTION), &query));
}

static void a_label_cannot_pass_for_another_name(void **state)
{
    DnsQuery query;

    (void)state;
    assert_true(dns_query_parse(BYTES(HEADER "\6a.test\0" SRV), &query));
    assert_string_equal(query.name.text, "");
    assert_true(dns_query_parse(BYTES(HEADER "\1a\6test\0x\0" SRV), &query));
    assert_string_equal(query.name.text, "");
    assert_true(dns_query_parse(BYTES(HEADER "\003127\0010\0010\0011\0" SRV), &query));
    assert_string_equal(query.name.text, "");
}

/* A CNAME, an SRV whose target points back into the question, and an address. */
#define OUTSIDE                                                                   \
    "\0\0\201\200\0\1\0\2\0\0\0\1" QUESTION "\300\14\0\5\0\1\0\0\0\77\0\2\300\16" \
    "\300\14" SRV "\0\0\0\77\0\12\0\1\0\2\0\3\1x\300\16"                          \
    "\300\14\0\1\0\1\0\0\0\77\0\4\313\0\161\12"

static void only_the_wanted_records_are_copied(void **state)
{
    static const char expected[] = "\22\64\201\200\0\1\0\1\0\0\0\0" QUESTION "\300\14" SRV
                                   "\0\0\0\5\0\16\0\1\0\2\0\3\1x\4test\0";
    DnsQuery query = service_query();
    DnsReply reply;

    (void)state;
    dns_reply_start(&reply, &query, ns_r_noerror, NS_PACKETSZ);
    assert_true(dns_reply_copy_records(&reply, ns_t_srv, BYTES(OUTSIDE)));
    assert_int_equal(reply.size, sizeof expected - 1);
    assert_memory_equal(reply.bytes, expected, reply.size);
    assert_false(dns_reply_copy_records(&reply, ns_t_srv, (const uint8_t *)OUTSIDE, 50));
}

static void a_long_reply_is_marked_as_truncated(void **state)
{
    DnsQuery query = service_query();
    DnsReply reply;

    (void)state;
    dns_reply_start(&reply, &query, ns_r_noerror, NS_PACKETSZ);
    for (int i = 0; i < 100; i++)
        dns_reply_add_address(&reply, &LOOPBACK_V6);
    assert_in_range(reply.size, NS_PACKETSZ - 28, NS_PACKETSZ);
    assert_int_equal(reply.bytes[2], 0x83);
}

static bool has_owner(const char *text)
{
    Host name = host(text);
    Host owner;

    return dns_service_owner(&name, &owner) && strcmp(owner.text, "a.test") == 0;
}

static void a_service_has_one_short_label(void **state)
{
    (void)state;
    assert_true(has_owner("_mongodb._tcp.a.test"));
    assert_false(has_owner("_mongodb._x.a.test"));
    assert_false(has_owner("mongodb._tcp.a.test"));
    assert_false(has_owner("_a._b._tcp.a.test"));
    assert_false(has_owner("_0123456789abcdef._tcp.a.test"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_query_is_read_and_each_cut_of_it_is_refused),
        cmocka_unit_test(a_label_cannot_pass_for_another_name),
        cmocka_unit_test(only_the_wanted_records_are_copied),
        cmocka_unit_test(a_long_reply_is_marked_as_truncated),
        cmocka_unit_test(a_service_has_one_short_label),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
