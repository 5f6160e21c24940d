#include "unit.h"

#include "base/cleanup.h"
#include "policy/spec.h"

static Runner parse(const char *line)
{
    AUTO_STRLIST StrList words = {0};

    strlist_split(&words, line, " ");
    return runner_parse(words.items[0], &(StrList){words.items + 1, words.count - 1});
}

static void assert_words(const StrList *list, const char *expected)
{
    AUTO_FREE char *joined = strlist_join(list, " ");

    assert_string_equal(joined, expected);
}

static void the_usual_forms_are_understood(void **state)
{
    static const char *const cases[][5] = {
        /* The line; its specs, program, options and arguments. */
        {"npx -y @a/b@1.2 -y -- x", "@a/b@1.2", "", "", "-y -- x"},
        {"/opt/bin/npx --yes=true -p a --package=b@next c d", "a b@next", "c", "", "d"},
        {"npx --registry http://r --@a:registry=http://s a", "a", "",
         "--registry=http://r --@a:registry=http://s", ""},
        {"npm exec a one --yes -- --two", "a", "", "", "one --two"},
        {"npm -y x -- a --b", "a", "", "", "--b"},
        {"pnpm --package=a --silent dlx --allow-build=c b -s", "a", "b", "--allow-build=c", "-s"},
        {"pnpx a", "a", "", "", ""},
        {"uvx a[x]@1.0 --from b", "a[x]@1.0", "a", "", "--from b"},
        {"uv -q tool run -p 3.12 --from a==1 --with b[x,y],c>1,<2 -w d e f", "a==1 b[x,y] c>1,<2 d",
         "e", "--python=3.12", "f"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_RUNNER Runner runner = parse(cases[i][0]);
        AUTO_STRLIST StrList specs = {0};

        if (!runner_is_understood(&runner))
            fail_msg("%s: %s", cases[i][0], runner.why_not ?: "no runner");
        for (size_t j = 0; j < runner.specs.count; j++)
            strlist_add(&specs, runner.specs.items[j].text);
        assert_words(&specs, cases[i][1]);
        assert_string_equal(runner.bin ?: "", cases[i][2]);
        assert_words(&runner.options, cases[i][3]);
        assert_words(&runner.args, cases[i][4]);
    }
}

static void other_forms_say_why_not(void **state)
{
    static const char *const cases[][2] = {
        {"npx", "nothing to run"},
        {"npx -c ls", "option -c"},
        {"npx --no-install a", "option --no-install"},
        {"npx --yes=false a", "option --yes"},
        {"npx --package", "no value"},
        {"npm --prefix /x exec a", "option --prefix"},
        {"npm exec a --port 1", "option --port"},
        {"npx @a", "does not know"},
        {"npx -p a ./b", "plain name"},
        {"npx git+ssh://git@host/a", "ssh"},
        {"uvx --from git+https://me:secret@host/a a", "credentials"},
        {"uvx --with a python3.12", "no program"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_RUNNER Runner runner = parse(cases[i][0]);

        assert_contains(runner.why_not ?: cases[i][0], cases[i][1]);
        assert_false(runner_is_understood(&runner));
    }
}

static void other_commands_are_no_runners(void **state)
{
    static const char *const lines[] = {"node a.js", "npm run exec", "uv run a", "uv tool list"};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
        AUTO_RUNNER Runner runner = parse(lines[i]);

        assert_int_equal(runner.tool, RUNNER_NONE);
    }
}

static void specs_are_taken_apart(void **state)
{
    static const struct {
        RunnerTool tool;
        SpecKind kind;
        const char *text, *name, *version, *path;
    } cases[] = {
        {RUNNER_NPM, SPEC_REGISTRY, "@a/b@^1", "@a/b", "^1", ""},
        {RUNNER_NPM, SPEC_REGISTRY, "a@npm:@b/c@1", "a", "npm:@b/c@1", ""},
        {RUNNER_NPM, SPEC_GIT, "me/a#v1", "", "", ""},
        {RUNNER_NPM, SPEC_GIT, "git+file:///src/a#main", "", "", "/src/a"},
        {RUNNER_NPM, SPEC_URL, "https://host/a.tgz", "", "", ""},
        {RUNNER_NPM, SPEC_PATH, "a-1.0.tgz", "", "", "a-1.0.tgz"},
        {RUNNER_NPM, SPEC_PATH, ".", "", "", "."},
        {RUNNER_UV, SPEC_REGISTRY, "a[x]>=1", "a", ">=1", ""},
        {RUNNER_UV, SPEC_REGISTRY, "a@latest", "a", "latest", ""},
        {RUNNER_UV, SPEC_GIT, "a @ git+file:///src/a@v1", "a", "", "/src/a"},
        {RUNNER_UV, SPEC_GIT, "git+https://host/a@v1", "", "", ""},
        {RUNNER_UV, SPEC_PATH, "src/a", "", "", "src/a"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        __attribute__((cleanup(spec_clear))) PackageSpec spec = {0};

        assert_null(spec_parse(cases[i].tool, cases[i].text, &spec));
        assert_int_equal(spec.kind, cases[i].kind);
        assert_string_equal(spec.name ?: "", cases[i].name);
        assert_string_equal(spec.version ?: "", cases[i].version);
        assert_string_equal(spec.path ?: "", cases[i].path);
    }
}

static void addresses_lose_their_credentials(void **state)
{
    AUTO_FREE char *bare = without_credentials("https://a:b@c@host/@x/y and http://t@other");

    (void)state;
    assert_string_equal(bare, "https://host/@x/y and http://other");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_usual_forms_are_understood),
        cmocka_unit_test(other_forms_say_why_not),
        cmocka_unit_test(other_commands_are_no_runners),
        cmocka_unit_test(specs_are_taken_apart),
        cmocka_unit_test(addresses_lose_their_credentials),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
