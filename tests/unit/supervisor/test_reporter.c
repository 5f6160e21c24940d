#include "scratch.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "supervisor/reporter.h"

static void collect(void *lines, const char *text, size_t length)
{
    strlist_take(lines, xstrndup(text, length));
}

static Reporter *collecting_reporter(bool verbose, StrList *shown)
{
    Reporter *reporter = reporter_new("a", verbose);

    reporter_set_sink(reporter, collect, shown);
    return reporter;
}

/* Attaches the log only now, frees the reporter, and gives the log's text. */
static char *finish(Reporter *reporter)
{
    AUTO_CLOSE int folder = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char *text = NULL;
    Log *log = NULL;
    Error err;

    assert_int_equal(log_open(folder, "a", &log, &err), 0);
    reporter_attach_log(reporter, log);
    reporter_free(reporter);
    assert_int_equal(file_read(folder, LOG_FILE, LOG_ROTATE_BYTES, &text, NULL, &err), 0);
    return text;
}

static void the_level_decides_where_a_notice_goes(void **state)
{
    (void)state;
    for (int verbose = 0; verbose < 2; verbose++) {
        AUTO_STRLIST StrList shown = {0};
        Reporter *reporter = collecting_reporter(verbose, &shown);

        notify_text(reporter_notifier(reporter), NOTICE_WARNING, "e", "a warning");
        notify_text(reporter_notifier(reporter), NOTICE_RECORD, "e", "a record");
        notify_step(reporter_notifier(reporter), "a step");

        AUTO_FREE char *log = finish(reporter);

        assert_int_equal(shown.count, verbose ? 3 : 1);
        assert_string_equal(shown.items[0], "mcpcage: a: a warning\n");
        assert_contains(log, "\"level\":\"warning\",\"message\":\"a warning\"");
        assert_contains(log, "\"level\":\"info\",\"message\":\"a record\"");
        assert_null(strstr(log, "a step"));
    }
}

static void hostile_bytes_cannot_forge_a_line(void **state)
{
    AUTO_STRLIST StrList shown = {0};
    Reporter *reporter = collecting_reporter(false, &shown);

    (void)state;
    notify(reporter_notifier(reporter), &(Notice){.level = NOTICE_DENIAL,
                                                  .event = "e",
                                                  .message = "x\nmcpcage: \x1b[2J\xff",
                                                  .mend = "add \r"});
    free(finish(reporter));
    assert_string_equal(shown.items[0],
                        "mcpcage: a: x\\x0amcpcage: \\x1b[2J\\xff\nmcpcage: add \\x0d\n");
}

static void a_flood_of_denials_is_counted(void **state)
{
    AUTO_STRLIST StrList shown = {0};
    Reporter *reporter = collecting_reporter(false, &shown);

    (void)state;
    for (int i = 0; i < 10000; i++) {
        notify_text(reporter_notifier(reporter), NOTICE_DENIAL, "e", "the same");
        notify_text(reporter_notifier(reporter), NOTICE_DENIAL, "e", "host %d", i);
    }
    notify_text(reporter_notifier(reporter), NOTICE_WARNING, "e", "still heard");

    AUTO_FREE char *log = finish(reporter);

    assert_in_range(shown.count, 32, 40);
    assert_true(strlist_has(&shown, "mcpcage: a: still heard\n"));
    assert_true(strlist_has(&shown, "mcpcage: a: 9999 more times: the same\n"));
    assert_contains(log, "\"9969 more denials were counted and not shown\",\"count\":9969");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_level_decides_where_a_notice_goes),
        scratch_test(hostile_bytes_cannot_forge_a_line),
        scratch_test(a_flood_of_denials_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
