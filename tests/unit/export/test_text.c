/* Names and YAML. */
#include "unit.h"

#include "base/cleanup.h"
#include "export/service.h"
#include "policy/yaml_text.h"

static void assert_yaml(const char *text, const char *expected)
{
    AUTO_JSON json_t *root = yaml_pack("[o]", yaml_string(text));
    AUTO_FREE char *written = yaml_text(root);

    assert_string_equal(written, expected);
}

static void text_that_yaml_could_misread_is_quoted(void **state)
{
    (void)state;
    assert_yaml("/a/b-c.d", "- /a/b-c.d\n");
    assert_yaml("No", "- \"No\"\n");
    assert_yaml("12:30", "- \"12:30\"\n");
    assert_yaml(".inf", "- \".inf\"\n");
    assert_yaml("", "- \"\"\n");
    assert_yaml("a\r\n", "- \"a\\r\\n\"\n");
    assert_yaml("a\u2028\n", "- \"a\\L\\n\"\n");
    assert_yaml("a\033\n", "- \"a\\e\\n\"\n");
    assert_yaml("a\nb\n", "- |\n  a\n  b\n");
}

static void broken_utf8_is_not_written(void **state)
{
    AUTO_JSON json_t *root = yaml_pack("{s[o]}", "key", yaml_string("a\xc3"));

    (void)state;
    assert_null(yaml_text(root));
}

static void stems_are_labels_and_keep_names_apart(void **state)
{
    static const char *const names[] = {
        "a-b",
        "a_b",
        "a.b",
        "A-b",
        "a--b",
        "a-b-",
        "/a/b",
        "/",
        "/\xc3\xbc",
        "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-aaaaaaaaaaaaaaaaaaa1",
        "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-aaaaaaaaaaaaaaaaaaa2",
    };
    AUTO_STRLIST StrList stems = {0};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        char *stem = export_stem(names[i]);
        size_t length = strlen(stem);

        assert_in_range(length, 1, 63 - strlen("door-"));
        assert_int_equal(strspn(stem, "abcdefghijklmnopqrstuvwxyz0123456789-"), length);
        assert_true(stem[0] != '-' && stem[length - 1] != '-');
        assert_false(strlist_has(&stems, stem));
        strlist_take(&stems, stem);
    }
    assert_string_equal(stems.items[0], "a-b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_that_yaml_could_misread_is_quoted),
        cmocka_unit_test(broken_utf8_is_not_written),
        cmocka_unit_test(stems_are_labels_and_keep_names_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
