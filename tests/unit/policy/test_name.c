#include "unit.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "policy/load.h"
#include "policy/name.h"

static char *name_of(const char *line, const char *cwd)
{
    AUTO_STRLIST StrList words = {0};

    strlist_split(&words, line, " ");

    const StrList args = {words.items + 1, words.count - 1};

    return server_name_for_command(words.items[0], &args, cwd);
}

/* Users' state is stored under these names. If this test fails, mend the code. */
static void names_never_change(void **state)
{
    AUTO_FREE char *package = name_of("npx -y @modelcontextprotocol/server-memory", "/src");
    AUTO_FREE char *script = name_of("node index.js", "/src/weather");

    (void)state;
    assert_string_equal(package, "server-memory-5b20bbf8");
    assert_string_equal(script, "weather-dfba2874");
}

static void the_stem_is_readable_and_the_folder_counts_only_where_it_matters(void **state)
{
    static const struct {
        const char *line, *stem;
        bool depends_on_folder;
    } cases[] = {
        {"/bin/true", "true", false},
        {"sh -c date", "sh", false},
        {"npx -y @playwright/mcp@latest", "playwright", false},
        {"npx -y server-filesystem .", "server-filesystem", false},
        {"uvx mcp-server-fetch==1.2", "mcp-server-fetch", false},
        {"uvx --from ./wheel tool", "tool", false},
        {"pnpm dlx thing", "thing", false},
        {"deno run npm:thing@1", "thing", false},
        {"python3.12 -m tracker", "tracker", false},
        {"node /opt/maps/dist/index.js", "maps", false},
        {"uv --directory /opt/maps run server.py", "maps", false},
        {"/opt/\xc3\xbc/_", "opt", false},
        {"node --require", "node", false},
        {"./server", "here", true},
        {"node dist/index.js", "here", true},
        {"node start", "start", true},
        {"npm start", "here", true},
        {"npm run x", "x", true},
        {"uv run python tool.py", "tool", true},
        {"npx tsx src/main.ts", "here", true},
        {"env A=b node index.js", "env", true},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *here = name_of(cases[i].line, "/a/here");
        AUTO_FREE char *there = name_of(cases[i].line, "/b/here");

        assert_true(server_name_is_valid(here));
        if (text_equal(here, there) == cases[i].depends_on_folder)
            fail_msg("%s: %s and %s", cases[i].line, here, there);
        *strrchr(here, '-') = '\0';
        assert_string_equal(here, cases[i].stem);
    }
}

static void a_name_cannot_be_a_path(void **state)
{
    static const char *const wrong[] = {
        "",   ".",   "..",  "a/b",
        "-a", "a b", "a@b", "12345678901234567890123456789012345678901234567890123456789012345"};

    (void)state;
    assert_true(server_name_is_valid("3f2b8c1e-0a4d-4e7b-9c55-1d2e3f4a5b6c"));
    for (size_t i = 0; i < ARRAY_LEN(wrong); i++)
        assert_false(server_name_is_valid(wrong[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_never_change),
        cmocka_unit_test(the_stem_is_readable_and_the_folder_counts_only_where_it_matters),
        cmocka_unit_test(a_name_cannot_be_a_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
