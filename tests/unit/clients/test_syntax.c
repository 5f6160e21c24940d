#include "unit.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "policy/syntax/jsonc.h"
#include "policy/syntax/toml.h"

typedef int Parse(const char *text, size_t size, const char *name, Tree *tree, Error *err);

static void assert_reads(Parse *parse, const char *text, const char *value_of_a)
{
    AUTO_TREE Tree tree = {0};
    Error err;

    if (parse(text, strlen(text), "f", &tree, &err) < 0)
        fail_msg("%s", err.message);
    assert_string_equal(value_get(tree.root, "a")->text, value_of_a);
}

static void assert_refuses(Parse *parse, const char *text, const char *message)
{
    AUTO_TREE Tree tree = {0};
    Error err;

    assert_int_equal(parse(text, strlen(text), "f", &tree, &err), -1);
    assert_contains(err.message, message);
}

static void reads_json(void **state)
{
    (void)state;
    assert_reads(jsonc_parse, "{\"\\u0061\":\"\\ud83d\\ude00\\/\\n\"}", "\xf0\x9f\x98\x80/\n");
    assert_reads(jsonc_parse, "{\"a\":\"x\\u0000y\"}", "x\xc0\x80y");
    assert_reads(jsonc_parse, "\xef\xbb\xbf/*{*/{\"b\":[1,],//\r\"a\":-0.5E+3,}//", "-0.5E+3");
}

static void refuses_json_with_line_and_column(void **state)
{
    (void)state;
    assert_refuses(jsonc_parse, "{\r\n\"\xc3\xbc\": 1 \"b\": 2}", "f:2:8: ',' or '}'");
    assert_refuses(jsonc_parse, "{\"a\": [1,", "f:1:10: the file ends too early");
    assert_refuses(jsonc_parse, "{\"a\": \"b\n\"}", "f:1:7: this string is not closed");
    assert_refuses(jsonc_parse, "{\"a\": \"C:\\Users\"}", "f:1:10: this is not an escape");
    assert_refuses(jsonc_parse, "{'a': 1}", "f:1:2: a key");
    assert_refuses(jsonc_parse, "[01]", "f:1:3:");
    assert_refuses(jsonc_parse, "[,]", "f:1:2: a value");
    assert_refuses(jsonc_parse, "{} /* ", "f:1:4: this comment");
    assert_refuses(jsonc_parse, "{}\n}", "f:2:1: more follows");
}

static void refuses_a_comment_that_clients_end_elsewhere(void **state)
{
    (void)state;
    assert_refuses(jsonc_parse, "{\"a\": 1 //\u2028, \"a\": 2\n}", "f:1:9: clients differ");
    assert_refuses(jsonc_parse, "{\"a\": 1 //\u2029, \"a\": 2\n}", "f:1:9: clients differ");
    assert_refuses(jsonc_parse, "{//\r\"a\": 1\n}", "f:1:2: clients differ");
    assert_reads(jsonc_parse, "{//\r\n/*\u2028*/\"a\": \"\u2028\"\n}", "\u2028");
}

static void reads_toml(void **state)
{
    (void)state;
    assert_reads(toml_parse, "a = \"\\U0001F600\\t\\\\\"", "\xf0\x9f\x98\x80\t\\");
    assert_reads(toml_parse, "'a' = 'C:\\'", "C:\\");
    assert_reads(toml_parse, "a = ''", "");
    assert_reads(toml_parse, "a = \"\"\"\nb \\\n  c\"\"\"\"\"", "b c\"\"");
    assert_reads(toml_parse, "a = 2030-01-31 09:30:00.5+01:00 # c", "2030-01-31 09:30:00.5+01:00");
    assert_reads(toml_parse, "a=0xff\n[b.c]\n[b]\nd.e=1\n[b.d.f]\n[[g]]\n[g.h]\n[[g]]\n[g.h]",
                 "0xff");
}

static void refuses_toml_with_line_and_column(void **state)
{
    (void)state;
    assert_refuses(toml_parse, "[a]\n[a]", "f:2:2: this key is defined twice");
    assert_refuses(toml_parse, "a = {}\n[a.b]", "f:2:2: this key is defined twice");
    assert_refuses(toml_parse, "a.b = 1\n[a]", "f:2:2: this key is defined twice");
    assert_refuses(toml_parse, "a = []\n[[a]]", "f:2:3: this key is defined twice");
    assert_refuses(toml_parse, "a\xc2\xa0= 1", "f:1:2: there is a no-break space");
    assert_refuses(toml_parse, "a = npx", "f:1:5: a value");
    assert_refuses(toml_parse, "a = 1 b = 2", "f:1:7: the line must end");
    assert_refuses(toml_parse, "a = ['b'\n", "f:2:1: the file ends too early");
    assert_refuses(toml_parse, "\na = '''b", "f:2:5: the file ends inside");
    assert_refuses(toml_parse, "[a\n", "f:1:3:");
}

static void bounds_the_nesting(void **state)
{
    AUTO_FREE char *text = memset(xcalloc(100000, 1), '[', 99999);

    (void)state;
    assert_refuses(jsonc_parse, text, "nested too deeply");
    text[0] = 'a';
    text[1] = '=';
    assert_refuses(toml_parse, text, "nested too deeply");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_json),
        cmocka_unit_test(refuses_json_with_line_and_column),
        cmocka_unit_test(reads_toml),
        cmocka_unit_test(refuses_toml_with_line_and_column),
        cmocka_unit_test(bounds_the_nesting),
        cmocka_unit_test(refuses_a_comment_that_clients_end_elsewhere),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
