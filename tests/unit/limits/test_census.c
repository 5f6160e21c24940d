#include "unit.h"

#include "limits/kernel_file.h"
#include "limits/watchdog/census.h"

static void a_name_cannot_forge_fields(void **state)
{
    (void)state;
    Process process;

    assert_true(process_parse_stat(
        "7 (a) Z 9 9\n9) R 2 7 7 0 -1 4194368 11 12 0 0 100 200 300 400 30 10 5 0 777 1 2\n",
        &process));
    assert_int_equal(process.pid, 7);
    assert_int_equal(process.state, 'R');
    assert_int_equal(process.parent, 2);
    assert_true(process.never_executed);
    assert_int_equal(process.faults, 11);
    assert_int_equal(process.reaped_faults, 12);
    assert_int_equal(process.user_us, 1000000);
    assert_int_equal(process.system_us, 2000000);
    assert_int_equal(process.reaped_us, 7000000);
    assert_int_equal(process.threads, 5);
    assert_int_equal(process.start, 777);
}

static void a_cut_line_is_refused(void **state)
{
    (void)state;
    Process process;

    assert_false(process_parse_stat("", &process));
    assert_false(process_parse_stat("7 (a)", &process));
    assert_false(process_parse_stat("7 (a) ", &process));
    assert_false(process_parse_stat("7 (a) R 2 7", &process));
}

static void a_field_must_start_its_line(void **state)
{
    (void)state;
    static const KernelFile file = {"Name:\tRssAnon: 1\ncancelled_write_bytes: 2\nwrite_bytes: 3\n"
                                    "RssAnon:\t  4 kB\n"};

    assert_int_equal(kernel_file_field(&file, "write_bytes:"), 3);
    assert_int_equal(kernel_file_field(&file, "RssAnon:"), 4);
    assert_int_equal(kernel_file_field(&file, "VmSwap:"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_cannot_forge_fields),
        cmocka_unit_test(a_cut_line_is_refused),
        cmocka_unit_test(a_field_must_start_its_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
