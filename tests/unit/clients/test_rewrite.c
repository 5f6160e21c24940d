#include "unit.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "round_trip.h"

#define JSON(entry) "{\"servers\":{\"a\":" entry "}}"
#define TOML(lines) "[mcp_servers.a]\n" lines

static void assert_gives(const char *text, bool wraps, const char *wanted)
{
    const Client *client = NULL;
    Error err;

    assert_int_equal(client_by_id(*text == '{' ? "vscode" : "codex", &client, &err), 0);

    AUTO_FREE char *result = rewrite_all(client, text, strlen(text), wraps);

    assert_non_null(result);
    assert_string_equal(result, wanted);
}

static void assert_pair(const char *bare, const char *wrapped)
{
    assert_gives(bare, true, wrapped);
    assert_gives(wrapped, false, bare);
}

static void json_keeps_its_layout(void **state)
{
    (void)state;
    assert_pair(JSON("{\"command\":\"\\u0078\"}"),
                JSON("{\"command\":\"M\",\"args\":[\"run\",\"--name=N\",\"--\",\"\\u0078\"]}"));
    assert_pair(JSON("{\"args\": [ /**/ ], \"command\": \"x\"}"),
                JSON("{\"args\": [\"run\", \"--name\", \"N\", \"--\", \"x\" /**/ ], "
                     "\"command\": \"M\"}"));
    assert_pair(JSON("{\"command\": \"x\", \"args\": [ // c\r\n\t\"1\",]}"),
                JSON("{\"command\": \"M\", \"args\": [ // c\r\n\t\"run\",\r\n\t\"--name\", \"N\","
                     "\r\n\t\"--\",\r\n\t\"x\",\r\n\t\"1\",]}"));
    assert_pair(JSON("{\"command\": [\"x\"]}"),
                JSON("{\"command\": [\"M\", \"run\", \"--name\", \"N\", \"--\", \"x\"]}"));
}

static void toml_keeps_its_layout(void **state)
{
    (void)state;
    assert_pair(TOML("  command='x' # c"),
                TOML("  command=\"M\" # c\n  args=[\"run\",\"--name=N\",\"--\",'x']"));
    assert_pair("mcp_servers . 'a'.command = '''x'''\r\n",
                "mcp_servers . 'a'.command = \"M\"\r\n"
                "mcp_servers . 'a'.args = [\"run\", \"--name=N\", \"--\", '''x''']\r\n");
}

static void unwrapping_keeps_comments_that_were_added(void **state)
{
    (void)state;
    assert_gives(TOML("command = 'M'\nargs = ['run', '--name=N', '--', 'x'] # c\n"), false,
                 TOML("command = 'x'\nargs = [] # c\n"));
    assert_gives(TOML("command = 'M'\nargs = ['run', '--', 'x', # c\n '1']\n"), false,
                 TOML("command = 'x'\nargs = [# c\n '1']\n"));
    assert_gives(JSON("{\"command\":\"M\", /**/ \"args\":[\"run\",\"--name=N\",\"--\",\"x\",]}"),
                 false, JSON("{\"command\":\"x\", /**/ \"args\":[]}"));
    assert_gives(TOML("command = 'M'\nargs = ['run', '--', 'x' # c\n, '1']\n"), false,
                 TOML("command = 'x'\nargs = [ # c\n '1']\n"));
}

static void quoting_escapes_what_it_must(void **state)
{
    AUTO_FREE char *quoted = rewrite_quote("a\"\\\n\x7f\xc3\xbc");

    (void)state;
    assert_string_equal(quoted, "\"a\\\"\\\\\\u000a\\u007f\xc3\xbc\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_keeps_its_layout),
        cmocka_unit_test(toml_keeps_its_layout),
        cmocka_unit_test(unwrapping_keeps_comments_that_were_added),
        cmocka_unit_test(quoting_escapes_what_it_must),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
