/* Which argument is a script, and what comes with it. */
#include "made_up_home.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/text.h"

static void other_arguments_expose_nothing(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "cat ~/secret",
        "cat ~/p/s.js",
        "node -e code ~/p/s.js",
        "node -pe code ~/p/s.js",
        "node --eval=code ~/p/s.js",
        "node - ~/p/s.js",
        "node --env-file ~/secret",
        "node --new-option ~/secret",
        "node missing.js ~/p/s.js",
        "node /dev/stdin",
        "sh -c ~/p/s.sh",
        "sh -ec code ~/p/s.sh",
        "sh -s ~/p/s.sh",
        "python -Bc code ~/p/s.py",
        "python -m server ~/p/s.py",
        "python -m notes",
        "python ~/notes",
        "node ~/notes",
        "perl -ne code ~/secret",
        "npx server ~/p/s.js",
        "npx -y server node ~/p/s.js",
        "npx -p node server ~/p/s.js",
        "npx ~/p",
        "bun x ~/p/s.js",
        "deno eval ~/p/s.js",
        "uv tool run server ~/p/s.py",
        "uv run server --directory ~/p",
        "uv run server ~/p/s.py",
        "uv --directory ~/notes run server",
        "npm exec server ~/p/s.js",
        "java Main ~/secret",
        "env cat ~/secret",
    };

    put_file("~/p/package.json", "{}");
    put_file("~/p/pyproject.toml", "");
    put_file("~/p/s.js", "");
    put_file("~/p/s.py", "");
    put_file("~/p/s.sh", "");
    put_file("~/notes/today.md", "");
    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        if (find(lines[i])->needs_cwd || *shown())
            fail_msg("%s shows %s", lines[i], shown());
}

static void the_script_operand_brings_its_project(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "node ~/p/src/s.js ~/secret",
        "node --env-file ~/secret --no-warnings ~/p/src/s.js",
        "node ~/p/src/s",
        "node ~/p",
        "npx -y tsx@4 watch ~/p/src/s.js",
        "bun run ~/p/src/s.js",
        "deno run -A ~/p/src/s.js",
        "python -u -X utf8 ~/p/src/s.py",
        "sh -e ~/p/src/s.sh",
        "ruby -Ilib ~/p/src/s.rb",
        "env A=b node ~/p/src/s.js",
        "npm --prefix ~/p start",
        "bun run --cwd ~/p start",
        "npm run serve --prefix=~/p",
        "uv run --with mcp mcp run ~/p/src/s.py:app",
        "uv --directory ~/p run src/s.py",
        "uv run --project ~/p server",
        "~/p/src/s.sh",
    };

    put_file("~/p/package.json", "{}");
    put_file("~/p/pyproject.toml", "");
    put_file("~/p/Gemfile", "");
    put_file("~/p/src/s.js", "");
    put_file("~/p/src/s.py", "");
    put_file("~/p/src/s.rb", "");
    put_script("~/p/src/s.sh", "#!/bin/sh\n");
    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        if (find(lines[i])->needs_cwd || !text_equal(shown(), "~/p"))
            fail_msg("%s shows %s", lines[i], shown());
}

static void relative_names_need_the_working_directory(void **state)
{
    (void)state;
    put_file("~/p/pyproject.toml", "[project.scripts]\nserve = 'pkg:main'\n");
    put_file("~/p/pkg/__main__.py", "");
    put_script("~/p/start", "#!/bin/sh\n");
    set_cwd("~/p");
    assert_true(find("./start")->needs_cwd);
    assert_true(find("python pkg/__main__.py")->needs_cwd);
    assert_true(find("python -m pkg")->needs_cwd);
    assert_string_equal(shown(), "~/p");
    assert_true(find("uv run serve")->needs_cwd);
    assert_string_equal(shown(), "~/p");
    assert_shows("uv run --with other other", "");
}

static void a_broad_folder_is_no_project(void **state)
{
    (void)state;
    put_file("~/package.json", "{}");
    put_file("~/s.js", "");
    put_file("~/other.js", "");
    put_file("~/Documents/package.json", "{}");
    put_file("~/Documents/s.js", "");
    put_file("~/Documents/other.js", "");
    put_file("~/.config/editor/package.json", "{}");
    put_file("~/.config/editor/s.js", "");
    assert_shows("node ~/s.js", "~/package.json ~/s.js");
    assert_shows("node ~/Documents/s.js", "~/Documents/package.json ~/Documents/s.js");
    assert_shows("node ~/.config/editor/s.js",
                 "~/.config/editor/package.json ~/.config/editor/s.js");
    assert_shows("npm start", "");

    put_file("~/code/package.json", "{}");
    put_file("~/code/s.js", "");
    assert_shows("node ~/code/s.js", "~/code");
    put_folder("~/code/another/.git");
    assert_shows("node ~/code/s.js", "~/code/package.json ~/code/s.js");
}

static void without_a_marker_only_sources_come_along(void **state)
{
    (void)state;
    char name[32];

    put_file("~/x/s.py", "");
    put_file("~/x/helper.py", "");
    put_file("~/x/pkg/__init__.py", "");
    put_file("~/x/data/passwords.txt", "");
    put_file("~/x/s.js", "");
    put_link("~/x/linked.py", "~/secret");
    put_folder("~/node_modules/dep");
    assert_shows("python ~/x/s.py", "~/x/helper.py ~/x/pkg ~/x/s.py");
    assert_shows("node ~/x/s.js", "~/node_modules ~/x/s.js");
    for (int i = 0; i < 40; i++) {
        text_format(name, sizeof name, "~/x/%d.py", i);
        put_file(name, "");
    }
    assert_shows("python ~/x/s.py", "~/x/s.py");
    assert_contains(warnings(), "--read ~/x");
}

static void a_workspace_gives_the_packages_that_are_used(void **state)
{
    (void)state;
    put_file("~/w/package.json", "{}");
    put_file("~/w/a/package.json", "{\"dependencies\":{\"@w/b\":\"*\",\"../../secret\":\"*\"}}");
    put_file("~/w/a/s.js", "");
    put_file("~/w/b/package.json", "{\"dependencies\":{\"c\":\"*\",\"a\":\"*\"}}");
    put_file("~/w/c/package.json", "not JSON");
    put_file("~/w/unused/package.json", "{}");
    put_link("~/w/node_modules/a", "../a");
    put_link("~/w/node_modules/@w/b", "../../b");
    put_link("~/w/node_modules/c", "../c");
    put_link("~/w/node_modules/unused", "../unused");
    assert_shows("node ~/w/a/s.js", "~/w/a ~/w/b ~/w/c ~/w/node_modules");
    assert_string_equal(warnings(), "");
}

static void npm_link_is_followed(void **state)
{
    (void)state;
    put_file("~/p/package.json", "{}");
    put_file("~/p/s.js", "");
    put_file("~/library/package.json", "{}");
    put_link("~/global/lib/node_modules/library", "~/library");
    put_link("~/p/node_modules/library", "~/global/lib/node_modules/library");
    assert_shows("node ~/p/s.js", "~/library ~/p");
    assert_contains(links(), "~/global/lib/node_modules/library -> ~/library");
}

static void uv_runs_a_project_without_writing_to_it(void **state)
{
    (void)state;
    put_file("~/w/pyproject.toml", "[tool.uv.workspace]\n");
    put_file("~/w/member/pyproject.toml", "");
    assert_shows("uv run --directory ~/w/member server", "~/w");
    assert_contains(warnings(), "--write ~/w");
    put_file("~/w/uv.lock", "");
    find("uv run --directory ~/w server");
    assert_contains(variables(), "UV_PROJECT_ENVIRONMENT=~/.cache/");
    put_python("~/py");
    put_venv("~/w/.venv", "~/py");
    assert_shows("uv run --directory ~/w server", "~/py ~/w");
    assert_string_equal(variables(), "UV_NO_SYNC=1");
    grant_write("~/w");
    assert_shows("uv run --directory ~/w server", "~/py ~/w");
    assert_string_equal(variables(), "");
}

static void compiled_servers_get_their_build(void **state)
{
    (void)state;
    put_file("~/j/server.jar", "");
    put_file("~/j/keys.txt", "");
    put_file("~/n/server.dll", "");
    put_file("~/n/server.runtimeconfig.json", "");
    assert_shows("java -Xmx1g -ea -jar ~/j/server.jar ~/secret", "~/j/server.jar");
    assert_shows("dotnet ~/n/server.dll", "~/n");
}

static void a_stub_in_the_build_output_marks_no_project(void **state)
{
    (void)state;
    put_file("~/p/package.json", "{}");
    put_file("~/p/dist/esm/package.json", "{\"type\": \"module\"}");
    put_file("~/p/dist/esm/s.js", "");
    put_file("~/p/tools/package.json", "{\"type\": \"module\"}");
    put_file("~/p/tools/s.js", "");
    assert_shows("node ~/p/dist/esm/s.js", "~/p");
    assert_shows("node ~/p/tools/s.js", "~/p/tools");
    remember_writable("~/p/dist/esm/package.json");
    assert_shows("node ~/p/dist/esm/s.js", "~/p/dist/esm/package.json ~/p/dist/esm/s.js");
}

static void a_wrapper_brings_the_runtime_and_script_that_it_starts(void **state)
{
    (void)state;
    static const char *const wrappers[] = {
        "#!/bin/sh\nexec node ~/p/s.js ~/secret \"$@\"\n",
        "#!/usr/bin/env bash\n# it's short\nA='b c' \"$HOME/node/bin/node\" \\\n  ${HOME}/p/s.js\n",
        "#!/bin/sh\nset -e; cd \"$(dirname \"$0\")\" && exec npx tsx ../p/s.js\n",
        "#!/bin/sh\nnode \"$(cd \"$(dirname \"$0\")/\" && pwd)/../p/s.js\"",
        "#!/bin/sh\ncd ~/p || exit\nnode s.js\n",
        "#!/bin/sh\nnpx --version && cd \"$HOME/p\" && npm start\n",
    };

    put_node("~/node");
    set_search_path("~/node/bin");
    put_file("~/p/package.json", "{}");
    put_file("~/p/s.js", "");
    for (size_t i = 0; i < ARRAY_LEN(wrappers); i++) {
        put_script("~/bin/start", wrappers[i]);
        assert_shows("~/bin/start", "~/bin/start ~/node ~/p");
        assert_shows("sh ~/bin/start", "~/bin/start ~/node ~/p");
    }
    put_file("~/bin/s.js", "");
    put_script("~/bin/start", "#!/bin/sh\nexec node \"$DIR/s.js\"\n");
    assert_shows("~/bin/start", "~/bin/s.js ~/bin/start ~/node");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOME_TEST(other_arguments_expose_nothing),
        HOME_TEST(the_script_operand_brings_its_project),
        HOME_TEST(relative_names_need_the_working_directory),
        HOME_TEST(a_broad_folder_is_no_project),
        HOME_TEST(without_a_marker_only_sources_come_along),
        HOME_TEST(a_workspace_gives_the_packages_that_are_used),
        HOME_TEST(npm_link_is_followed),
        HOME_TEST(uv_runs_a_project_without_writing_to_it),
        HOME_TEST(compiled_servers_get_their_build),
        HOME_TEST(a_stub_in_the_build_output_marks_no_project),
        HOME_TEST(a_wrapper_brings_the_runtime_and_script_that_it_starts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
