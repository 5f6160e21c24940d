#include "unit.h"

#include "base/cleanup.h"
#include "base/path.h"

static void paths_compare_by_component(void **state)
{
    (void)state;
    assert_true(path_is_within("/data/up", "/data/up"));
    assert_true(path_is_within("/data/up/x", "/data/up"));
    assert_true(path_is_within("/data", "/"));
    assert_false(path_is_within("/data/uploads", "/data/up"));
    assert_false(path_is_within("/data", "/data/up"));
    assert_string_equal(path_below("/a/b/c", "/a"), "b/c");
    assert_string_equal(path_below("/a", "/a"), "");
}

static void only_a_whole_component_is_dot_dot(void **state)
{
    (void)state;
    assert_true(path_has_dot_dot("/a/../b"));
    assert_true(path_has_dot_dot("a/.."));
    assert_false(path_has_dot_dot("/a..b/..c/d.."));
}

static void tidying_keeps_the_meaning(void **state)
{
    AUTO_FREE char *tidy = path_tidy("//a/./b//../c/");
    AUTO_FREE char *root = path_tidy("/./");
    AUTO_FREE char *parent = path_parent("/a");
    AUTO_FREE char *joined = path_join("/", "a");

    (void)state;
    assert_string_equal(tidy, "/a/b/../c");
    assert_string_equal(root, "/");
    assert_string_equal(parent, "/");
    assert_string_equal(joined, "/a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_compare_by_component),
        cmocka_unit_test(only_a_whole_component_is_dot_dot),
        cmocka_unit_test(tidying_keeps_the_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
