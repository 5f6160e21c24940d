#include "unit.h"

#include "limits/watchdog/spending.h"

#define CENSUS(...) \
    (&(Census){(Process[]){__VA_ARGS__}, sizeof((Process[]){__VA_ARGS__}) / sizeof(Process), 0})

static const Process parent = {.pid = 2, .user_us = 100, .faults = 50};
static const Process child = {
    .pid = 3, .is_busy = true, .user_us = 700, .faults = 20, .io.written = 4000};

static void a_reaped_child_is_counted_once(void **state)
{
    (void)state;
    Process later = parent;

    later.reaped_us = 750;
    later.reaped_faults = 20;
    later.io.written = 4500;

    Spending spent = spending_between(CENSUS(parent, child), CENSUS(later), 9000);

    assert_int_equal(spent.cpu_us, 50);
    assert_int_equal(spent.written, 500);
    assert_int_equal(spent.hidden_write_us, 0);
}

static void children_that_no_census_saw_are_counted(void **state)
{
    (void)state;
    Process later = parent;

    later.reaped_us = 3000;
    later.reaped_faults = 900;
    later.io.read = 77;

    Spending spent = spending_between(CENSUS(parent), CENSUS(later), 9000);

    assert_int_equal(spent.cpu_us, 3000);
    assert_int_equal(spent.read, 77);
}

static void a_disowned_child_is_no_refund(void **state)
{
    (void)state;
    Process idle = child;
    Process later = parent;

    idle.is_busy = false;
    later.user_us += 400;
    later.io.written = 600;

    Spending spent = spending_between(CENSUS(parent, idle), CENSUS(later), 9000);

    assert_int_equal(spent.cpu_us, 400);
    assert_int_equal(spent.written, 600);
}

static void a_busy_disowned_child_stands_for_the_whole_time(void **state)
{
    (void)state;
    Spending spent = spending_between(CENSUS(parent, child), CENSUS(parent), 9000);

    assert_int_equal(spent.cpu_us, 9000);
    assert_int_equal(spent.hidden_write_us, 9000);
}

static void disowned_children_are_suspected_only_of_what_they_were_seen_to_do(void **state)
{
    (void)state;
    Process sample = child;

    sample.io = (IoCounters){.read = 1};

    Spending spent = spending_between(CENSUS(parent, sample), CENSUS(parent), 9000);

    assert_int_equal(spent.hidden_read_us, 9000);
    assert_int_equal(spent.hidden_write_us, 0);
    sample.io_is_hidden = true;
    sample.page_tables = 4096;
    spent = spending_between(CENSUS(parent, sample), CENSUS(parent), 9000);
    assert_int_equal(spent.hidden_write_us, 9000);
}

static void a_dying_process_is_not_hiding(void **state)
{
    (void)state;
    Process closed = child;

    closed.io_is_hidden = true;
    assert_int_equal(spending_between(CENSUS(parent), CENSUS(parent, closed), 1).hidden_write_us,
                     0);
    closed.page_tables = 4096;
    assert_int_equal(spending_between(CENSUS(parent), CENSUS(parent, closed), 1).hidden_write_us,
                     700);
}

static void a_reused_pid_is_a_new_process(void **state)
{
    (void)state;
    Process idle = child;
    Process successor = child;

    idle.is_busy = false;
    successor.start = 1;

    Spending spent = spending_between(CENSUS(parent, idle), CENSUS(parent, successor), 9000);

    assert_int_equal(spent.cpu_us, 700);
    assert_int_equal(spent.arrivals, 1);
    assert_int_equal(spent.departures, 1);
}

static void writes_that_never_reach_the_disk_are_free(void **state)
{
    (void)state;
    Process later = parent;

    later.io = (IoCounters){.written = 1000, .cancelled = 900};
    assert_int_equal(spending_between(CENSUS(parent), CENSUS(later), 9000).written, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reaped_child_is_counted_once),
        cmocka_unit_test(children_that_no_census_saw_are_counted),
        cmocka_unit_test(a_disowned_child_is_no_refund),
        cmocka_unit_test(a_busy_disowned_child_stands_for_the_whole_time),
        cmocka_unit_test(disowned_children_are_suspected_only_of_what_they_were_seen_to_do),
        cmocka_unit_test(a_dying_process_is_not_hiding),
        cmocka_unit_test(a_reused_pid_is_a_new_process),
        cmocka_unit_test(writes_that_never_reach_the_disk_are_free),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
