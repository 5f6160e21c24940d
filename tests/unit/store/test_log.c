#include "scratch.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "store/log.h"

enum {
    PADDING = 1000,
    LINES_PER_FILE = LOG_ROTATE_BYTES / PADDING,
};

typedef struct {
    Log *log;
    LogReader *reader;
} Ends;

static Ends open_ends(void)
{
    AUTO_CLOSE int folder = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Ends ends = {0};
    Error err;

    assert_int_equal(log_open(folder, "a", &ends.log, &err), 0);
    assert_int_equal(log_reader_open(folder, &ends.reader, &err), 0);
    return ends;
}

static void close_ends(Ends *ends)
{
    log_close(ends->log);
    log_reader_close(ends->reader);
}

#define AUTO_ENDS __attribute__((cleanup(close_ends)))

static void write_numbers(Log *log, int from, int to)
{
    Error err;

    for (int number = from; number < to; number++) {
        AUTO_JSON json_t *fields =
            json_pack("{siso}", "number", number, "padding", json_sprintf("%*s", PADDING, ""));

        assert_int_equal(log_write(log, "counted", fields, &err), 0);
    }
}

/* -1 at the end. */
static int read_number(LogReader *reader)
{
    AUTO_JSON json_t *entry = NULL;
    Error err;

    assert_in_range(log_reader_next(reader, &entry, &err), 0, 1);
    return entry ? (int)json_integer_value(json_object_get(entry, "number")) : -1;
}

static void a_line_has_the_fixed_keys(void **state)
{
    AUTO_ENDS Ends ends = open_ends();
    AUTO_JSON json_t *fields = json_pack("{ssss}", "server", "forged", "host", "h");
    AUTO_JSON json_t *entry = NULL;
    const char *time = "";
    const char *server = "";
    const char *event = "";
    const char *host = "";
    int version = 0;
    int pid = 0;
    Error err;

    (void)state;
    assert_int_equal(log_write(ends.log, "started", fields, &err), 0);
    assert_int_equal(log_reader_next(ends.reader, &entry, &err), 1);
    assert_int_equal(json_unpack(entry, "{sisssssissss!}", "version", &version, "time", &time,
                                 "server", &server, "pid", &pid, "event", &event, "host", &host),
                     0);
    assert_int_equal(version, 1);
    assert_int_equal(strlen(time), strlen("2000-01-01T00:00:00.000Z"));
    assert_string_equal(server, "a");
    assert_int_equal(pid, getpid());
    assert_string_equal(event, "started");
}

static void a_follower_misses_nothing_across_rotations(void **state)
{
    AUTO_ENDS Ends ends = open_ends();
    struct stat status;

    (void)state;
    for (int from = 0; from < 4 * LINES_PER_FILE; from += LINES_PER_FILE) {
        write_numbers(ends.log, from, from + LINES_PER_FILE);
        for (int number = from; number < from + LINES_PER_FILE; number++)
            assert_int_equal(read_number(ends.reader), number);
        assert_int_equal(read_number(ends.reader), -1);
    }
    assert_int_equal(stat(LOG_OLDER_FILE, &status), 0);
    assert_in_range(status.st_size, LOG_ROTATE_BYTES, LOG_ROTATE_BYTES + 2 * PADDING);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void writers_at_once_lose_no_line_to_a_rotation(void **state)
{
    enum {
        WRITERS = 4,
        EACH = LINES_PER_FILE * 3 / 2 / WRITERS
    };
    AUTO_ENDS Ends ends = open_ends();
    int count = 0;
    int status = 0;

    (void)state;
    for (int i = 0; i < WRITERS; i++) {
        if (fork() == 0) {
            write_numbers(open_ends().log, 0, EACH);
            _exit(0);
        }
    }
    while (wait(&status) > 0)
        assert_int_equal(status, 0);
    write_numbers(ends.log, 0, 1); /* This writer's file was rotated behind its back. */
    while (read_number(ends.reader) >= 0)
        count++;
    assert_int_equal(count, WRITERS * EACH + 1);
    assert_int_equal(log_reader_damaged_lines(ends.reader), 0);
}

static void damage_costs_only_the_damaged_lines(void **state)
{
    static const char damage[] = "\0\xff\n[]\n{\"version\":1,\"ti";
    AUTO_ENDS Ends ends = open_ends();

    (void)state;
    scratch_write_bytes(LOG_FILE, "ae", damage, sizeof damage - 1);
    write_numbers(ends.log, 7, 8);
    assert_int_equal(read_number(ends.reader), 7);
    assert_int_equal(log_reader_damaged_lines(ends.reader), 3);
    assert_int_equal(unlink(LOG_FILE), 0);
    write_numbers(ends.log, 8, 9);
    assert_int_equal(read_number(ends.reader), 8);
}

static void a_link_is_not_followed(void **state)
{
    AUTO_CLOSE int folder = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Log *log = NULL;
    Error err;

    (void)state;
    assert_int_equal(symlink("victim", LOG_FILE), 0);
    assert_int_equal(log_open(folder, "a", &log, &err), -1);
    assert_int_equal(access("victim", F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_line_has_the_fixed_keys),
        scratch_test(a_follower_misses_nothing_across_rotations),
        scratch_test(writers_at_once_lose_no_line_to_a_rotation),
        scratch_test(damage_costs_only_the_damaged_lines),
        scratch_test(a_link_is_not_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
