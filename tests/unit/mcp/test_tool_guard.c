#include "unit.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "base/text.h"
#include "mcp/line_reader.h"
#include "mcp/tool_guard.h"

/* In the texts below, ' stands for ". The judge refuses the tool "bad". */
#define LIST(id) "{'id':" id ",'method':'tools/list'}\n"
#define CALL(id, name) "{'id':" id ",'method':'tools/call','params':{'name':'" name "'}}"

static ToolGuard *guard;
static StrList outcomes;
static ToolPage last_page;

static void judge_page(void *context, ToolPage *page)
{
    (void)context;
    last_page = *page;
    for (size_t i = 0; i < page->count; i++)
        page->items[i].may_pass = !text_equal(page->items[i].name, "bad");
}

static int judge_call(void *context, const char *name, const char **ret_rule, Error *err)
{
    (void)context;
    *ret_rule = "tools.deny";
    return text_equal(name, "bad") ? error_set(err, EPERM, "refused") : 0;
}

static void note_outcome(void *context, const Notice *notice)
{
    (void)context;
    if (text_equal(notice->event, "tool-call"))
        strlist_add(&outcomes, json_string_value(json_object_get(notice->fields, "outcome")));
}

static int set_up(void **state)
{
    (void)state;
    guard =
        tool_guard_new(&(ToolJudge){judge_page, judge_call, NULL}, &(Notifier){note_outcome, NULL});
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    tool_guard_free(guard);
    strlist_clear(&outcomes);
    return 0;
}

static char *swap(const char *text, char from, char to)
{
    char *copy = xstrdup(text);

    for (char *at = copy; (at = strchr(at, from));)
        *at = to;
    return copy;
}

/* Feeds the text in small pieces, and gives what passed. It lasts until the next call. */
static const char *through(typeof(tool_guard_from_client) *feed, const char *text)
{
    static char shown[4096];
    AUTO_FREE char *json = swap(text, '\'', '"');
    struct evbuffer *out = evbuffer_new();
    size_t size = strlen(json);
    size_t step = size > sizeof shown ? 65536 : 3;

    for (size_t at = 0; at < size; at += step)
        feed(guard, json + at, size - at < step ? size - at : step, false, out);
    shown[evbuffer_remove(out, shown, sizeof shown - 1)] = '\0';
    evbuffer_free(out);

    AUTO_FREE char *swapped = swap(shown, '"', '\'');

    text_copy(shown, sizeof shown, swapped);
    return shown;
}

#define from_client(text) through(tool_guard_from_client, text)
#define from_server(text) through(tool_guard_from_server, text)

static void assert_answer(const char *part)
{
    AUTO_FREE char *line = tool_guard_take_answer(guard);
    AUTO_FREE char *swapped = swap(line ?: "", '"', '\'');

    assert_contains(swapped, part);
}

static void what_is_allowed_passes_byte_for_byte(void **state)
{
    static const char call[] = "{ 'params' : {'arguments':{'name':'bad','a':1,'a':1e999},"
                               "'name':'g\\u006fod'},\t'method':'tools/call','id':1.0}\n";
    static const char reply[] =
        "{'result':{'t':'\\ud83d \xc3\xa9','n':18446744073709551616},'id':1}\n";

    (void)state;
    assert_string_equal(from_client(call), call);
    assert_string_equal(from_server(reply), reply);
    assert_null(tool_guard_take_answer(guard));
}

static void a_denied_call_has_no_spelling_that_passes(void **state)
{
    static const char *const tries[] = {
        CALL("1", "bad"),
        CALL("'1'", "b\\u0061d"),
        CALL("1", "bad\\u0000x"),
        CALL("1", " bad"),
        CALL("1", "bad\\n"),
        CALL("1", "ba\\u200bd"),
        CALL("1", "ba\xff"
                  "d"),
        CALL("null", "good"),
        CALL("{}", "good"),
        "[" CALL("1", "bad") "]",
        "[[" CALL("1", "bad") "]]",
        CALL("1", "good") CALL("2", "bad"),
        "\xef\xbb\xbf" CALL("1", "bad"),
        "{'method':'tools/call','params':{'name':'bad'}}",
        "{'id':1,'method':'tools\\/c\\u0061ll','params':{'n\\u0061me':'bad'}}",
        "{'id':1,'method':'Tools/Call','params':{'name':'bad'}}",
        "{'id':1,'method':'tools/call\\u0000','params':{'name':'bad'}}",
        "{'id':1,'method':['tools/call'],'params':{'name':'bad'}}",
        "{'id':1,'method':'tools/call','params':['bad']}",
        "{'id':1,'method':'tools/call','params':{'name':['bad']}}",
        "{'id':1,'method':'tools/call','params':{'name':'good','name':'bad'}}",
        "{'id':1,'method':'tools/call','params':{'name':'bad','name':'good'}}",
        "{'id':1,'method':'tools/call','params':{'name':'good','NAME':'bad'}}",
        "{'id':1,'method':'tools/call','params':{'name\\u0000':'bad','name':'good'}}",
        "{'id':1,'method':'tools/call','params':{'name':'good'},'param\\u017f':{'name':'bad'}}",
        "{'id':1,'method':'ping','Method':'tools/call','params':{'name':'bad'}}",
        "{'id':1,'result':{},'method':'tools/call','params':{'name':'bad'}}",
        "{'id':1,'method':'tools/call','params':{'name':'bad',}}",
        "{'id':1,'method':'tools/call','params':{'name':'good'}",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(tries); i++) {
        AUTO_FREE char *line = xasprintf("%s\n", tries[i]);

        assert_string_equal(from_client(line), "");
    }
    assert_answer("'id':1,'error':{'code':-31010");
    assert_answer("'id':'1','error':{'code':-31010");
    assert_answer("'id':1,'error':{'code':-31011");
    assert_string_equal(from_client(CALL("1", "good") "\n"), CALL("1", "good") "\n");
}

static void a_carriage_return_starts_no_second_message(void **state)
{
    (void)state;
    assert_string_equal(from_client("{'method':'x','params':\r" CALL("1", "bad") "\r}\r\n"),
                        "{'method':'x','params': " CALL("1", "bad") " }\n");
}

static void a_batch_passes_without_its_refused_calls(void **state)
{
    (void)state;
    assert_string_equal(
        from_client("[" CALL("1", "bad") ", " CALL("2", "a") ",7," CALL("3", "b") "]\n"),
        "[" CALL("2", "a") "," CALL("3", "b") "]\n");
    assert_answer("'id':1,");
    assert_string_equal(from_server("[{'id':1,'result':{}},{'id':3,'result':{}}]\n"),
                        "[{'id':3,'result':{}}]\n");
}

static void each_page_is_filtered_and_keeps_its_cursor(void **state)
{
    (void)state;
    from_client(LIST("1") LIST("2"));
    assert_string_equal(
        from_server("{'result':{'tools':[{'name':'bad'}],'nextCursor':''},'id':1}\n"),
        "{'result':{'tools':[],'nextCursor':''},'id':1}\n");
    assert_false(last_page.ends_list);
    assert_string_equal(from_server("[{'id':'2','result':{'t\\u006fols':[{'name':'a'}, 5, "
                                    "{'name':'b\\u0061d'},{'name':'bad','name':'c'},"
                                    "{'name':'b'},{'name':'bad'}]}}]\n"),
                        "[{'id':'2','result':{'t\\u006fols':[{'name':'a'},{'name':'b'}]}}]\n");
    assert_true(last_page.ends_list && last_page.was_asked_for);
}

static void no_id_brings_a_list_past_the_filter(void **state)
{
    (void)state;
    from_client(LIST("1") "{'id':'1','method':'ping'}\n");
    assert_string_equal(from_server("{'id':'1','result':{'tools':[{'name':'bad'}]}}\n"),
                        "{'id':'1','result':{'tools':[]}}\n");
    assert_false(last_page.was_asked_for);
    assert_string_equal(from_server("{'id':'0x1','result':{}}\n{'id':2,'result':{}}\n"
                                    "{'id':[1],'result':{}}\n{'result':{}}\nstarting\n"),
                        "");
}

static void an_unreadable_reply_becomes_an_error(void **state)
{
    AUTO_FREE char *huge = xasprintf("{'result':'%*s','id':1}\n", LINE_READER_MAX, "");
    const char *const replies[] = {
        "{'id':1,'result':{'tools':[],'Tools':[{'name':'bad'}]}}\n",
        "{'id':1,'result':{'tools':{'0':{'name':'bad'}}}}\n",
        "{'id':1,'result':{},'result':{'tools':[{'name':'bad'}]}}\n",
        "{'id':1,'result':{'tools':[{'name':'bad','x':'\\x'}]}}\n",
        "{'id':1,'result':{'__pr\\u006fto__':{'tools':[{'name':'bad'}]}}}\n",
        "{'id':1,'result':[null,null,[{'name':'bad'}]]}\n",
        huge,
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(replies); i++) {
        from_client(LIST("1"));

        const char *passed = from_server(replies[i]);

        assert_true(text_starts_with(passed, "{'jsonrpc':'2.0','id':1,'error':{'code':-31011"));
        assert_ptr_equal(strchr(passed, '\n'), passed + strlen(passed) - 1);
    }
}

static void a_list_during_the_handshake_is_not_the_last(void **state)
{
    (void)state;
    from_client("{'id':0,'method':'initialize'}\n" LIST("1"));
    from_server("{'id':1,'result':{'tools':[]}}\n");
    assert_false(last_page.ends_list);
    from_client("{'method':'notifications/initialized'}\n" LIST("2"));
    from_server("{'id':2,'result':{'tools':[],'nextCursor':null}}\n");
    assert_true(last_page.ends_list);
}

static void every_call_gets_one_outcome(void **state)
{
    (void)state;
    for (int id = 1; id <= 7; id++) {
        AUTO_FREE char *call = xasprintf(CALL("%d", "good") "\n", id);

        from_client(call);
    }
    from_client(CALL("8", "bad") "\n");
    from_server("{'id':1,'result':{}}\n{'id':2,'result':{'isError':true}}\n{'id':3,'error':{}}\n"
                "{'id':4,'result':{'resultType':'input_required'}}\n{'id':1,'result':{}}\n");
    from_client("{'method':'notifications/cancelled','params':{'requestId':5}}\n");
    tool_guard_timed_out(guard, "6");
    tool_guard_free(TAKE_PTR(guard));

    AUTO_FREE char *all = strlist_join(&outcomes, " ");

    assert_string_equal(all,
                        "refused ok tool-error error input-required cancelled timeout unanswered");
}

#define GUARD_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARD_TEST(what_is_allowed_passes_byte_for_byte),
        GUARD_TEST(a_denied_call_has_no_spelling_that_passes),
        GUARD_TEST(a_carriage_return_starts_no_second_message),
        GUARD_TEST(a_batch_passes_without_its_refused_calls),
        GUARD_TEST(each_page_is_filtered_and_keeps_its_cursor),
        GUARD_TEST(no_id_brings_a_list_past_the_filter),
        GUARD_TEST(an_unreadable_reply_becomes_an_error),
        GUARD_TEST(a_list_during_the_handshake_is_not_the_last),
        GUARD_TEST(every_call_gets_one_outcome),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
