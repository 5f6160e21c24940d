#include "unit.h"

#include "base/cleanup.h"
#include "mcp/session.h"
#include "scan.h"

enum {
    STARTUP = 50,
    REQUEST = 100
};

static Session *session;

static int set_up(void **state)
{
    (void)state;
    session = session_new(STARTUP, REQUEST);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    session_free(session);
    return 0;
}

static const Envelope *message(const char *members)
{
    char text[2048];

    text_format(text, sizeof text, "{'jsonrpc':'2.0',%s}", members);
    assert_non_null(envelope_of(text));
    return envelope_of(text);
}

static void client(uint64_t now, const char *members)
{
    session_from_client(session, message(members), now);
}

static bool server(uint64_t now, const char *members)
{
    return session_from_server(session, message(members), now);
}

/* Checks that this request is due at `now` and no sooner. Returns whether it is to be cancelled. */
static bool expires(uint64_t now, const char *id)
{
    DueRequest due;

    assert_int_equal(session_request_deadline(session), now);
    assert_false(session_take_due(session, now - 1, &due));
    assert_true(session_take_due(session, now, &due));
    assert_string_equal(due.request->id, quoted(id));
    free(due.request);
    return due.should_cancel;
}

static void startup_runs_from_first_request_to_first_reply(void **state)
{
    (void)state;
    client(5, "'method':'notifications/initialized'");
    client(6, "'id':9,'method':'subscriptions/listen'");
    assert_int_equal(session_startup_deadline(session), UNLIMITED);
    client(10, "'id':1,'method':'initialize','params':{'_meta':{'progressToken':1}}");
    client(20, "'id':2,'method':'ping'");
    server(30, "'method':'notifications/message'");
    server(30, "'method':'notifications/progress','params':{'progressToken':1}");
    server(30, "'id':1,'method':'ping'");
    assert_int_equal(session_startup_deadline(session), 10 + STARTUP);
    assert_false(session_has_replied(session));
    server(40, "'id':2,'error':{}");
    client(45, "'id':3,'method':'ping'");
    assert_int_equal(session_startup_deadline(session), UNLIMITED);
    assert_true(session_has_replied(session));
}

static void startup_ends_with_progress_on_a_first_call(void **state)
{
    (void)state;
    client(0, "'id':1,'method':'tools/call','params':{'_meta':{'progressToken':'t'}}");
    server(1, "'method':'notifications/progress','params':{'progressToken':'t'}");
    assert_int_equal(session_startup_deadline(session), UNLIMITED);
}

static void other_json_is_no_session(void **state)
{
    (void)state;
    session_from_client(session, envelope_of("{'id':1,'method':'GET'}"), 0);
    assert_true(session_from_server(session, envelope_of("{'id':1,'result':'ok'}"), 0));
    assert_false(session_is_mcp(session));
    assert_true(session_is_empty(session));
}

static void a_request_expires_once_and_its_reply_is_late(void **state)
{
    (void)state;
    client(0, "'id':0,'method':'initialize'");
    client(10, "'id':1,'method':'ping'");
    client(20, "'id':2,'method':'ping'");
    assert_true(server(30, "'id':77,'result':{}"));
    assert_false(expires(100, "0"));
    assert_true(expires(110, "1"));
    assert_false(server(111, "'id':1,'result':{}"));
    assert_false(server(111, "'id':'1','result':{}"));
    assert_false(server(111, "'id':'0x1','result':{}"));
    assert_true(server(111, "'id':null,'error':{}"));
    assert_true(server(111, "'id':1,'method':'roots/list'"));
    assert_true(server(112, "'id':2,'result':{}"));
    assert_int_equal(session_request_deadline(session), UNLIMITED);
}

static void ids_match_loosely_only_where_that_is_safe(void **state)
{
    (void)state;
    client(0, "'id':'probe-1','method':'server/discover'");
    client(0, "'id':1,'method':'ping'");
    server(1, "'id':'1','result':{}");
    assert_int_equal(session_waiting(session), 1);
    expires(100, "'probe-1'");

    client(100, "'id':'2','method':'ping'");
    client(150, "'id':2,'method':'ping'");
    expires(200, "'2'");
    assert_false(server(201, "'id':'2','result':{}"));
    assert_true(server(202, "'id':2,'result':{}"));
}

static void each_use_of_an_id_needs_a_reply(void **state)
{
    (void)state;
    client(0, "'id':1,'method':'ping'");
    client(0, "'id':1,'method':'ping'");
    server(1, "'id':1,'result':{}");
    expires(100, "1");
    assert_true(session_is_empty(session));
}

static void progress_restarts_its_own_request(void **state)
{
    (void)state;
    client(0, "'id':1,'method':'m','params':{'_meta':{'progressToken':2}}");
    client(10, "'id':2,'method':'m'");
    server(90, "'method':'notifications/progress','params':{'progressToken':2}");
    server(95, "'method':'notifications/progress','params':{'progressToken':1}");
    server(95, "'method':'notifications/progress'");
    expires(110, "2");
    expires(190, "1");
}

static void a_cancelled_request_stops_both_clocks(void **state)
{
    (void)state;
    client(0, "'id':'a','method':'m'");
    server(1, "'method':'notifications/cancelled','params':{'requestId':'a'}");
    assert_int_equal(session_waiting(session), 1);
    client(2, "'method':'notifications/cancelled','params':{'requestId':'a'}");
    assert_int_equal(session_request_deadline(session), UNLIMITED);
    assert_int_equal(session_startup_deadline(session), UNLIMITED);
    client(7, "'id':'b','method':'m'");
    assert_int_equal(session_startup_deadline(session), 7 + STARTUP);
}

static void some_requests_stay_open(void **state)
{
    (void)state;
    client(0, "'id':1,'method':'subscriptions\\/listen'");
    client(0, "'id':2,'method':'tasks/result'");
    assert_int_equal(session_request_deadline(session), UNLIMITED);
    assert_int_equal(session_waiting(session), 0);
    for (int i = 0; i < 2; i++) {
        AUTO_FREE Request *request = session_take_any(session, 1);

        assert_non_null(request);
    }
    assert_null(session_take_any(session, 1));
}

static void a_question_pauses_the_clocks(void **state)
{
    (void)state;
    client(0, "'id':1,'method':'m'");
    server(40, "'id':1,'method':'elicitation/create'");
    server(50, "'id':2,'method':'sampling/createMessage'");
    client(200, "'id':2,'method':'m'");
    client(300, "'id':1,'result':{}");
    assert_true(session_request_deadline(session) > 1000);
    server(500, "'method':'notifications/cancelled','params':{'requestId':2}");
    expires(560, "1");
    expires(600, "2");
}

static void questions_cannot_pause_for_ever(void **state)
{
    (void)state;
    client(0, "'id':1,'method':'m'");
    for (uint64_t now = 0; now < 1000; now++) {
        client(now, "'id':5,'error':{}");
        server(now, "'id':5,'method':'sampling/createMessage'");
    }
    expires((1 + SESSION_PAUSE_FACTOR) * REQUEST, "1");

    /* Neither the question left open, nor one asked in advance, pauses a later request. */
    server(1900, "'id':6,'method':'elicitation/create'");
    client(2000, "'id':2,'method':'m'");
    expires(2100, "2");
}

static void a_client_that_has_ended_is_not_waited_for(void **state)
{
    (void)state;
    client(0, "'id':1,'method':'m'");
    server(10, "'id':1,'method':'elicitation/create'");
    session_client_ended(session, 30);
    server(40, "'id':2,'method':'elicitation/create'");
    expires(120, "1");
}

static void a_flood_waits_for_replies_then_crowds_out_the_oldest(void **state)
{
    const uint64_t later = 500 + SESSION_CROWDING_MS;
    Envelope request = *message("'id':0,'method':'m'");
    DueRequest due;
    int id = 0;

    (void)state;
    session_free(session);
    session = session_new(UNLIMITED, 60000);
    for (; id < SESSION_WAITING_MAX + 2; id++) {
        text_format(request.id.text, sizeof request.id.text, "%d", id);
        session_from_client(session, &request, 0);
        assert_int_equal(session_is_overfull(session), id >= SESSION_WAITING_MAX);
    }
    assert_int_equal(session_request_deadline(session), SESSION_CROWDING_MS);
    server(500, "'id':0,'result':{}");
    assert_true(expires(later, "1"));

    for (; id < 3 * SESSION_WAITING_MAX; id++) {
        text_format(request.id.text, sizeof request.id.text, "%d", id);
        session_from_client(session, &request, later);
        assert_true(session_take_due(session, later, &due) && due.is_crowded_out);
        assert_int_equal(strtol(due.request->id, NULL, 10), id - SESSION_WAITING_MAX);
        free(due.request);
    }
    assert_int_equal(session_waiting(session), SESSION_WAITING_MAX);
    assert_int_equal(session_request_deadline(session), later + 60000);
}

static void long_ids_fill_the_table_sooner(void **state)
{
    Envelope request = *message("'id':0,'method':'tasks/result'");
    int count = 0;

    (void)state;
    while (!session_is_overfull(session)) {
        text_format(request.id.text, sizeof request.id.text, "\"%1000d\"", count++);
        session_from_client(session, &request, 1);
    }
    assert_in_range(count, 1000, SESSION_BYTES_MAX / 1000);
    assert_int_equal(session_request_deadline(session), 1 + SESSION_CROWDING_MS);
}

static void huge_timeouts_do_not_wrap(void **state)
{
    const uint64_t timeouts[] = {UNLIMITED, UNLIMITED - 1, UNLIMITED / 10, INT64_MAX};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(timeouts); i++) {
        session_free(session);
        session = session_new(timeouts[i], timeouts[i]);
        client(1000, "'id':1,'method':'m'");
        assert_true(session_startup_deadline(session) >= timeouts[i]);
        assert_true(session_request_deadline(session) >= timeouts[i]);
    }
}

#define SESSION_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(startup_runs_from_first_request_to_first_reply),
        SESSION_TEST(startup_ends_with_progress_on_a_first_call),
        SESSION_TEST(other_json_is_no_session),
        SESSION_TEST(a_request_expires_once_and_its_reply_is_late),
        SESSION_TEST(ids_match_loosely_only_where_that_is_safe),
        SESSION_TEST(each_use_of_an_id_needs_a_reply),
        SESSION_TEST(progress_restarts_its_own_request),
        SESSION_TEST(a_cancelled_request_stops_both_clocks),
        SESSION_TEST(some_requests_stay_open),
        SESSION_TEST(a_question_pauses_the_clocks),
        SESSION_TEST(questions_cannot_pause_for_ever),
        SESSION_TEST(a_client_that_has_ended_is_not_waited_for),
        SESSION_TEST(a_flood_waits_for_replies_then_crowds_out_the_oldest),
        SESSION_TEST(long_ids_fill_the_table_sooner),
        SESSION_TEST(huge_timeouts_do_not_wrap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
