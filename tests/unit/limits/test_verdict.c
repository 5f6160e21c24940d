#include "unit.h"

#include "limits/verdict.h"

static void it_names_the_limit_the_figure_and_the_flag(void **state)
{
    (void)state;
    Verdict verdict;

    verdict_make(&verdict, LIMIT_MEMORY, 512 << 20, 530 << 20, MEANS_WATCHDOG);
    assert_string_equal(verdict.message, "it reached 530M of memory (limits.memory is 512M)");
    assert_string_equal(verdict.mend, "to raise it, add --memory 1G");
    assert_int_equal(json_integer_value(json_object_get(verdict.fields, "reached")), 530 << 20);
    assert_string_equal(json_string_value(json_object_get(verdict.fields, "enforcedBy")),
                        "watchdog");
    verdict_clear(&verdict);
}

static void the_mend_is_above_what_was_reached(void **state)
{
    (void)state;
    char text[128];

    limit_raise_text(LIMIT_PIDS, 16, 64, text, sizeof text);
    assert_contains(text, "--pids 128");
    limit_raise_text(LIMIT_CPUS, 250, 250, text, sizeof text);
    assert_contains(text, "--cpus 0.5");
    limit_raise_text(LIMIT_SWAP, 0, 0, text, sizeof text);
    assert_contains(text, "--swap 512M");
    limit_raise_text(LIMIT_MEMORY, UNLIMITED - 1, UNLIMITED, text, sizeof text);
    assert_contains(text, "--memory unlimited");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_names_the_limit_the_figure_and_the_flag),
        cmocka_unit_test(the_mend_is_above_what_was_reached),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
