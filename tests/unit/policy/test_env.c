#include "unit.h"

#include "base/cleanup.h"
#include "policy/load.h"

static void env_files_read_as_dotenv_does(void **state)
{
    static const char text[] = "\xef\xbb\xbf# keys\r\n"
                               "A=plain#1 # comment\r\n"
                               "\r\n"
                               "  export B = \"two\\nlines \\\"q\\\" C:\\dir\" # comment\n"
                               "C='$HOME\\n\n"
                               "more'\n"
                               "D=\n"
                               "E=a=b ${F}";
    static const char *const expected[][3] = {
        {"A", "plain#1", "f:2"},        {"B", "two\nlines \"q\" C:\\dir", "f:4"},
        {"C", "$HOME\\n\nmore", "f:5"}, {"D", "", "f:7"},
        {"E", "a=b ${F}", "f:8"},
    };
    EnvRules rules = {0};
    Error err;

    (void)state;
    assert_int_equal(env_file_parse(text, sizeof text - 1, "f", &rules, &err), 0);
    assert_int_equal(rules.count, ARRAY_LEN(expected));
    for (size_t i = 0; i < rules.count; i++) {
        assert_string_equal(rules.items[i].name, expected[i][0]);
        assert_string_equal(rules.items[i].value, expected[i][1]);
        assert_string_equal(rules.items[i].origin, expected[i][2]);
    }
    env_rules_clear(&rules);
}

static void errors_name_the_line_and_no_value(void **state)
{
    static const char *const wrong[] = {"A=1\nSECRET\n",    "A=1\nB=\"SECRET\n",
                                        "A=1\nB='x'SECRET", "A=1\nSECRET key=1",
                                        "A=1\n=SECRET",     "A=1\nB=\"SECRET\\"};
    EnvRules rules = {0};
    Error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(wrong); i++) {
        assert_int_equal(env_file_parse(wrong[i], strlen(wrong[i]), "f", &rules, &err), -1);
        assert_contains(err.message, "f:2: ");
        assert_null(strstr(err.message, "SECRET"));
        assert_null(strstr(err.mend, "SECRET"));
    }
    assert_int_equal(env_file_parse("AB=1\0002", 6, "f", &rules, &err), -1);
    assert_contains(err.message, "NUL");
    env_rules_clear(&rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(env_files_read_as_dotenv_does),
        cmocka_unit_test(errors_name_the_line_and_no_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
