#include "unit.h"

#include "base/cleanup.h"
#include "base/text.h"

static void hostile_bytes_cannot_reach_a_terminal(void **state)
{
    AUTO_FREE char *shown = text_printable("a\x1b[2J\n\xff\xc2\x9b \xc3\xbc");

    (void)state;
    assert_string_equal(shown, "a\\x1b[2J\\x0a\\xff\\xc2\\x9b \xc3\xbc");
}

static void a_copy_says_when_it_was_cut(void **state)
{
    char small[4];

    (void)state;
    assert_true(text_copy(small, sizeof small, "abc"));
    assert_false(text_copy(small, sizeof small, "abcd"));
    assert_string_equal(small, "abc");
    assert_false(text_format(small, sizeof small, "%d", 1234));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hostile_bytes_cannot_reach_a_terminal),
        cmocka_unit_test(a_copy_says_when_it_was_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
