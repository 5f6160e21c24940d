/* No option may slip out of an export unnoticed. */
#include "unit.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "export/coverage.h"

static void every_option_has_a_fate(void **state)
{
    (void)state;
    for (const Option *option = options; option < options + option_count; option++)
        if (coverage_fate(option) == FATE_UNKNOWN)
            fail_msg("%s needs a row in src/export/coverage.c", option->key);
}

static void what_is_restated_as_it_is_needs_no_translation(void **state)
{
    (void)state;
    for (const Option *option = options; option < options + option_count; option++) {
        if (coverage_fate(option) != FATE_INSIDE)
            continue;
        assert_false(option->traits & OPTION_NO_KEY);
        assert_non_null(option->help);
        assert_int_not_equal(option->kind, KIND_PATH);
        assert_true(!option_is_list(option) || option->kind == KIND_WORDS);
    }
}

static void the_manual_names_every_option(void **state)
{
    AUTO_FREE char *page = NULL;
    Error err;

    (void)state;
    assert_int_equal(file_read(AT_FDCWD, "docs/export.md", 1 << 20, &page, NULL, &err), 0);
    for (const Option *option = options; option < options + option_count; option++) {
        const char *dot = strchr(option->key, '.');
        AUTO_FREE char *whole = xasprintf("`%s`", option->key);
        AUTO_FREE char *section =
            xasprintf("`%.*s.*`", dot ? (int)(dot - option->key) : 0, option->key);

        if (!(option->traits & OPTION_NO_KEY) && !strstr(page, whole) && !strstr(page, section))
            fail_msg("docs/export.md does not say what becomes of %s", option->key);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_option_has_a_fate),
        cmocka_unit_test(what_is_restated_as_it_is_needs_no_translation),
        cmocka_unit_test(the_manual_names_every_option),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
