#include "unit.h"

#include "limits/watchdog/spending.h"

#define CENSUS(...) \
    (&(Census){(Process[]){__VA_ARGS__}, sizeof((Process[]){__VA_ARGS__}) / sizeof(Process), 0})

static const Process parent = {.pid = 2, .state = 'S', .user_us = 100, .faults = 50};
static const Process child = {
    .pid = 3, .state = 'R', .user_us = 700, .faults = 20, .io.written = 4000};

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
    assert_int_equal(spent.hidden_us, 0);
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

    idle.state = 'S';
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
    assert_int_equal(spent.hidden_us, 9000);
}

static void a_reused_pid_is_a_new_process(void **state)
{
    (void)state;
    Process idle = child;
    Process successor = child;

    idle.state = 'S';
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
        cmocka_unit_test(a_reused_pid_is_a_new_process),
        cmocka_unit_test(writes_that_never_reach_the_disk_are_free),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
