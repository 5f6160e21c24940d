/* Holds docs/policy.md to the table of options. */
#include "unit.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "policy/options.h"

static void assert_mentions(const char *text, const char *word)
{
    if (!word)
        return;

    AUTO_FREE char *quoted = xasprintf("`%s`", word);

    assert_contains(text, quoted);
}

/* The table row that names the option first. */
static char *row_of(const char *page, const Option *option)
{
    const char *word = option->flag ? option->flag : option->variable;
    AUTO_FREE char *quoted = xasprintf("`%s`", word ? word : option->key);

    for (const char *row = strstr(page, "\n|"); row; row = strstr(row + 1, "\n|")) {
        size_t length = strcspn(row + 1, "\n");

        if (memmem(row + 1, length, quoted, strlen(quoted)))
            return xstrndup(row + 1, length);
    }
    return xasprintf("no row for %s", option->key);
}

static void every_option_has_its_row(void **state)
{
    AUTO_FREE char *page = NULL;
    Error err;

    (void)state;
    assert_int_equal(file_read(AT_FDCWD, "docs/policy.md", 1 << 20, &page, NULL, &err), 0);
    for (const Option *option = options; option < options + option_count; option++) {
        AUTO_FREE char *row = row_of(page, option);

        assert_mentions(row, option->traits & OPTION_NO_KEY ? NULL : option->key);
        assert_mentions(row, option->flag);
        assert_mentions(row, option->variable);
        assert_mentions(row, option->initial);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_option_has_its_row)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
