#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "gateway/lines.h"
#include "gateway/mirror.h"
#include "mcp/json_span.h"
#include "unit.h"

static void assert_span(Span span, const char *expected)
{
    AUTO_FREE char *text = xstrndup(span.text ?: "", span.length);

    assert_string_equal(text, expected);
}

static void finds_members_and_not_what_looks_like_them(void **state)
{
    const Span text = span_of(" { \"a\" : {\"id\":1,\"b\":[\"}\\\\\",{}]} , \"s\":\"\\\"id\\\":2\","
                              "\"id\":3,\"\\u0069d\"\t:-4.5e1 }");

    (void)state;
    assert_span(json_span_get(text, "id"), "-4.5e1");
    assert_true(json_span_repeats(text, "id"));
    assert_false(json_span_repeats(text, "a"));
    assert_span(json_span_get(json_span_get(text, "a"), "b"), "[\"}\\\\\",{}]");
    assert_span(json_span_get(text, "b"), "");
    assert_span(json_span_get(json_span_get(text, "s"), "id"), "");
    assert_span(json_span_get(json_span_get(text, "absent"), "id"), "");
    assert_span(json_span_get(span_of("[\"id\",1]"), "id"), "");
}

static void edits_leave_all_other_bytes(void **state)
{
    const Span text = span_of("{\"b\": 1e400, \"a\":\"\\ud800\" ,\"c\":12345678901234567890123}");
    const JsonEdit a = {json_span_get(text, "a"), "7"};
    const JsonEdit b = {json_span_get(text, "b"), "\"longer than before\""};
    AUTO_FREE char *both = json_span_edit(text, a, b);
    AUTO_FREE char *one = json_span_edit(text, (JsonEdit){json_span_get(text, "z"), "0"}, a);

    (void)state;
    assert_string_equal(both,
                        "{\"b\": \"longer than before\", \"a\":7 ,\"c\":12345678901234567890123}");
    assert_string_equal(one, "{\"b\": 1e400, \"a\":7 ,\"c\":12345678901234567890123}");
}

static void collect(void *context, Span text, const Envelope *envelope)
{
    strlist_addf(context, "%s=%zu", envelope->id.text, text.length);
}

static void lines_do_not_depend_on_how_the_bytes_come(void **state)
{
    static const char stream[] = "noise\n{\"id\":1,\"result\":0}\r\n\n{\"not\":\"rpc\"}\n"
                                 "{\"result\":\"far too long for the cap of this test\",\"id\":2}\n"
                                 "[{\"id\":3,\"error\":0},4]\n{\"id\":5,\"result\":0";

    (void)state;
    for (size_t piece = 1; piece < sizeof stream; piece++) {
        AUTO_FREE char *bytes = xstrdup(stream);
        AUTO_STRLIST StrList seen = {0};
        Lines *lines = lines_new(40, collect, &seen);

        for (size_t at = 0; at < strlen(stream); at += piece)
            lines_feed(lines, bytes + at, strnlen(stream + at, piece));
        lines_free(lines);

        AUTO_FREE char *all = strlist_join(&seen, " ");

        assert_string_equal(all, "1=20 2=0 3=18");
    }
}

static void learns_which_arguments_go_in_headers(void **state)
{
    AUTO_JSON json_t *tools = json_new_object();

    (void)state;
    mirror_learn(tools,
                 span_of("{\"tools\":[7,{\"name\":\"plain\"},{\"name\":\"t\",\"inputSchema\":"
                         "{\"properties\":{\"a\":{\"properties\":{\"b\":{\"x-mcp-header\":"
                         "\"B\"}}},\"c\":{\"items\":{\"x-mcp-header\":\"C\"}}}}}]}"));

    AUTO_FREE char *learnt = json_line(tools);

    assert_string_equal(learnt, "{\"t\":{\"B\":[\"arguments\",\"a\",\"b\"]}}\n");
    mirror_learn(tools, span_of("{\"tools\":[{\"name\":\"t\"}]}"));
    assert_int_equal(json_object_size(tools), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_members_and_not_what_looks_like_them),
        cmocka_unit_test(edits_leave_all_other_bytes),
        cmocka_unit_test(lines_do_not_depend_on_how_the_bytes_come),
        cmocka_unit_test(learns_which_arguments_go_in_headers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
