#include "unit.h"

#include "base/cleanup.h"
#include "filtering.h"
#include "mcp/spool.h"

static void feed(Filtering *it, const char *text)
{
    filtering_feed(it, quoted(text), strlen(text), SIZE_MAX);
}

static void feed_filler(Filtering *it, size_t size)
{
    static char filler[1 << 16];

    memset(filler, 'x', sizeof filler);
    for (size_t done = 0; done < size; done += sizeof filler)
        filtering_feed(it, filler, sizeof filler, SIZE_MAX);
}

/* Checks and takes away the start of what has passed, or with `is_all` the whole of it. */
static void assert_passed(Filtering *it, const char *text, bool is_all)
{
    size_t size = is_all ? evbuffer_get_length(it->out) : strlen(text);
    AUTO_FREE char *passed = xcalloc(size + 1, 1);

    assert_int_equal(evbuffer_remove(it->out, passed, size), size);
    assert_string_equal(passed, quoted(text));
}

static void assert_filtered(const char *input, const char *expected)
{
    for (size_t piece = 1; piece <= strlen(input); piece++) {
        Filtering it = filtering_begin(true);

        filtering_feed(&it, quoted(input), strlen(input), piece);
        assert_passed(&it, expected, true);
        filtering_end(&it);
    }
}

static void holds_nothing_before_a_timeout(void **state)
{
    Filtering it = filtering_begin(false);

    (void)state;
    feed(&it, "{'result':'a");
    assert_passed(&it, "{'result':'a", true);
    assert_true(reply_filter_is_mid_line(it.filter));
    feed(&it, "','id':1}\n{'id':2,'result':0} and more\n");
    assert_false(reply_filter_is_mid_line(it.filter));
    assert_int_equal(session_waiting(it.session), 1);
    filtering_end(&it);
}

static void drops_a_late_line_and_nothing_else(void **state)
{
    (void)state;
    assert_filtered("a\n {'result':0,'id':1}\r\n\n{'result':0,'id':2}\r\nprompt> ",
                    "a\n\n{'result':0,'id':2}\r\nprompt> ");
    assert_filtered("{'id':1,'result':0} x\n[INFO] a\n{\n[]\n",
                    "{'id':1,'result':0} x\n[INFO] a\n{\n[]\n");
    assert_filtered("{'id':2,'result':0,'id':1}\n", "");
}

#define LATE "{'id':1,'result':[0,0]}"
#define GOOD "{'id':2,'result':[0,0]}"

static void drops_late_items_from_a_batch(void **state)
{
    (void)state;
    assert_filtered("[" LATE "]\n", "");
    assert_filtered(" [ " LATE " , " LATE " ] \n", "");
    assert_filtered("[" LATE "," GOOD "]\n", "[" GOOD "]\n");
    assert_filtered("[" GOOD " , " LATE "]\n", "[" GOOD " ]\n");
    assert_filtered("[" LATE "," LATE ",7," LATE "," LATE "," GOOD "," LATE "]\n",
                    "[7," GOOD "]\n");
    assert_filtered("[" LATE "]\n[" GOOD "]\n", "[" GOOD "]\n");
}

static void holds_large_items_in_a_file(void **state)
{
    const size_t size = 4 * SPOOL_MEMORY_MAX;
    Filtering it = filtering_begin(true);

    (void)state;
    feed(&it, "[{'result':'");
    feed_filler(&it, size);
    feed(&it, "','id':2},{'result':'");
    feed_filler(&it, 2 * size);
    feed(&it, "','id':1},3]");
    assert_passed(&it, "", true);
    feed(&it, "\n");
    assert_passed(&it, "[{'result':'x", false);
    assert_int_equal(evbuffer_drain(it.out, size - 2), 0);
    assert_passed(&it, "x','id':2},3]\n", true);
    filtering_end(&it);
}

static void spoils_a_late_reply_too_large_to_hold(void **state)
{
    Filtering it = filtering_begin(true);

    (void)state;
    feed(&it, "{'result':'");
    for (size_t fed = 0; evbuffer_get_length(it.out) == 0; fed += 1 << 20) {
        assert_true(fed <= SPOOL_FILE_MAX + SPOOL_MEMORY_MAX);
        feed_filler(&it, 1 << 20);
    }
    assert_passed(&it, "{'result':'x", false);
    assert_int_equal(evbuffer_drain(it.out, SIZE_MAX), 0);
    feed(&it, "','id':1}\n" GOOD "\n");
    assert_passed(&it, "','id':1}!\n" GOOD "\n", true);
    filtering_end(&it);
}

static void cuts_a_line_that_does_not_end(void **state)
{
    Filtering it = filtering_begin(false);

    (void)state;
    feed(&it, "{'id':1,'res");
    reply_filter_cut_line(it.filter, 10);
    assert_false(reply_filter_is_mid_line(it.filter));
    feed(&it, "ult':0}\nLoading");
    reply_filter_cut_line(it.filter, 10);
    feed(&it, GOOD);
    assert_int_equal(session_waiting(it.session), 2);
    reply_filter_cut_line(it.filter, 10);
    assert_int_equal(session_waiting(it.session), 1);
    assert_passed(&it, "{'id':1,'res\nLoading\n" GOOD "\n", true);
    filtering_end(&it);
}

static void lets_go_at_the_end_of_the_stream(void **state)
{
    Filtering it = filtering_begin(true);

    (void)state;
    feed(&it, "{'half':");
    assert_false(reply_filter_is_mid_line(it.filter));
    reply_filter_end(it.filter, 10);
    filtering_release(&it);
    assert_passed(&it, "{'half':", true);
    assert_true(reply_filter_is_mid_line(it.filter));
    filtering_end(&it);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_nothing_before_a_timeout),
        cmocka_unit_test(drops_a_late_line_and_nothing_else),
        cmocka_unit_test(drops_late_items_from_a_batch),
        cmocka_unit_test(holds_large_items_in_a_file),
        cmocka_unit_test(spoils_a_late_reply_too_large_to_hold),
        cmocka_unit_test(cuts_a_line_that_does_not_end),
        cmocka_unit_test(lets_go_at_the_end_of_the_stream),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
