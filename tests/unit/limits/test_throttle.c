/* The throttle against simulated trees, in simulated time. */
#include "unit.h"

#include <sys/param.h>

#include "limits/watchdog/throttle.h"

#define SECOND UINT64_C(1000000)
#define MIB (UINT64_C(1) << 20)

typedef struct {
    uint64_t cores, bytes_per_second; /* While it runs. */
    bool wakes_itself;
} Tree;

typedef struct {
    uint64_t cpu_us, written, paused_us, longest_pause_us;
    bool is_defiant;
} Outcome;

static Outcome simulate(Throttle *throttle, Tree tree, uint64_t duration_us)
{
    Outcome outcome = {0};
    uint64_t pause_us = 0;

    for (uint64_t now = 0; now < duration_us && !outcome.is_defiant;) {
        uint64_t step = MIN(throttle_patience_us(throttle), 40000);
        uint64_t ran = !throttle->is_paused || tree.wakes_itself ? step : 0;
        Spending spent = {.cpu_us = ran * tree.cores,
                          .user_us = ran * tree.cores,
                          .written = ran * tree.bytes_per_second / SECOND};

        pause_us = throttle->is_paused ? pause_us + step : 0;
        outcome.paused_us += throttle->is_paused ? step : 0;
        outcome.longest_pause_us = MAX(outcome.longest_pause_us, pause_us);
        outcome.cpu_us += spent.cpu_us;
        outcome.written += spent.written;
        outcome.is_defiant = throttle_account(throttle, &spent, step, 1) == THROTTLE_DEFIED;
        now += step;
    }
    return outcome;
}

static Throttle usual(void)
{
    Throttle throttle = {0};

    throttle_hold(&throttle, LIMIT_CPUS, 500);
    throttle_hold(&throttle, LIMIT_IO_WRITE, 5 * MIB);
    return throttle;
}

static void cpu_is_held_in_short_pauses(void **state)
{
    (void)state;
    for (uint64_t cores = 1; cores <= 16; cores *= 4) {
        Throttle throttle = usual();
        Outcome outcome = simulate(&throttle, (Tree){.cores = cores}, 100 * SECOND);

        assert_in_range(outcome.cpu_us, 49 * SECOND, 51 * SECOND);
        assert_in_range(outcome.longest_pause_us, 1, SECOND);
        assert_false(outcome.is_defiant);
    }
}

static void a_fast_writer_is_held_on_average(void **state)
{
    (void)state;
    Throttle throttle = usual();
    Outcome outcome = simulate(&throttle, (Tree){.bytes_per_second = 2000 * MIB}, 100 * SECOND);

    assert_in_range(outcome.written, 490 * MIB, 515 * MIB);
    assert_in_range(outcome.longest_pause_us, 1, 4100000);
}

static void a_tree_within_its_limits_is_never_paused(void **state)
{
    (void)state;
    Throttle throttle = usual();

    assert_int_equal(
        simulate(&throttle, (Tree){.bytes_per_second = 4 * MIB}, 60 * SECOND).paused_us, 0);
}

static void one_burst_costs_one_short_pause_and_is_not_forgotten(void **state)
{
    (void)state;
    Throttle throttle = usual();

    assert_int_equal(throttle_account(&throttle, &(Spending){.written = 505 * MIB}, 0, 1),
                     THROTTLE_PAUSE);
    assert_int_equal(throttle.cause, LIMIT_IO_WRITE);
    assert_in_range(simulate(&throttle, (Tree){0}, 10 * SECOND).paused_us, SECOND, 2100000);
    assert_in_range(simulate(&throttle, (Tree){.bytes_per_second = 50 * MIB}, 40 * SECOND).written,
                    40 * MIB, 55 * MIB);
}

static void idling_earns_one_second_of_credit(void **state)
{
    (void)state;
    Throttle throttle = usual();

    simulate(&throttle, (Tree){0}, 600 * SECOND);
    assert_in_range(simulate(&throttle, (Tree){.cores = 1}, 10 * SECOND).cpu_us, 5 * SECOND,
                    56 * SECOND / 10);
}

static void a_tree_that_wakes_itself_is_found_out(void **state)
{
    (void)state;
    Throttle throttle = usual();

    assert_true(
        simulate(&throttle, (Tree){.cores = 1, .wakes_itself = true}, 6 * SECOND).is_defiant);
    assert_int_equal(throttle.cause, LIMIT_CPUS);
}

static void a_long_system_call_is_no_defiance(void **state)
{
    (void)state;
    const Spending in_the_kernel = {.cpu_us = SECOND / 10, .written = 20 * MIB};
    Throttle throttle = usual();

    for (int i = 0; i < 100; i++)
        assert_int_not_equal(throttle_account(&throttle, &in_the_kernel, SECOND / 10, 1),
                             THROTTLE_DEFIED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_is_held_in_short_pauses),
        cmocka_unit_test(a_fast_writer_is_held_on_average),
        cmocka_unit_test(a_tree_within_its_limits_is_never_paused),
        cmocka_unit_test(one_burst_costs_one_short_pause_and_is_not_forgotten),
        cmocka_unit_test(idling_earns_one_second_of_credit),
        cmocka_unit_test(a_tree_that_wakes_itself_is_found_out),
        cmocka_unit_test(a_long_system_call_is_no_defiance),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
