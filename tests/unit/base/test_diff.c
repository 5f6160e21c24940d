#include "unit.h"

#include "base/cleanup.h"
#include "base/diff.h"

static void assert_diff(const char *before, const char *after, size_t context, const char *wanted)
{
    AUTO_STRLIST StrList lines = {0};

    diff_lines(before, after, context, &lines);

    AUTO_FREE char *joined = strlist_join(&lines, "|");

    assert_string_equal(joined, wanted);
}

static void shows_only_what_changed(void **state)
{
    (void)state;
    assert_diff("a\nb\n", "a\nb\n", 3, "");
    assert_diff("", "a\n", 3, "@@ line 1|+a");
    assert_diff("a\n", "", 3, "@@ line 1|-a");
    assert_diff("a\nb\nc\n", "a\nB\nc\n", 0, "@@ line 2|-b|+B");
    assert_diff("a\nb\nc\nd\ne\nf\ng\n", "A\nb\nc\nd\ne\nf\nx\ng\n", 1,
                "@@ line 1|-a|+A| b|@@ line 6| f|+x| g");
    assert_diff("a\nb\nc\nd\n", "A\nb\nc\nD\n", 1, "@@ line 1|-a|+A| b| c|-d|+D");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shows_only_what_changed)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
