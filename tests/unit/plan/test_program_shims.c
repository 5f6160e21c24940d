/* Version managers' shims are replaced by the tool that they would choose. */
#include "made_up_home.h"

#include <errno.h>
#include <stdlib.h>

static void put_pyenv(void)
{
    put_python("~/.pyenv/versions/3.9.2");
    put_python("~/.pyenv/versions/3.9.10");
    put_python("~/.pyenv/versions/3.12.0");
    put_script("~/.pyenv/shims/python3", "#!/bin/sh\n");
    put_file("~/.pyenv/version", "3.12.0\n");
    put_binary("~/next/python3");
    set_search_path("~/.pyenv/shims:~/next");
}

static void pyenv_chooses_by_variable_then_folder_then_default(void **state)
{
    (void)state;
    put_pyenv();
    set_cwd("~/a/b");
    assert_runs("python3", "~/.pyenv/versions/3.12.0/bin/python3");
    assert_string_equal(shown(), "~/.pyenv/versions/3.12.0");
    put_file("~/a/.python-version", "# the newest 3.9\r\n3.9\r\n");
    assert_runs("~/.pyenv/shims/python3", "~/.pyenv/versions/3.9.10/bin/python3");
    assert_int_equal(setenv("PYENV_VERSION", "system", 1), 0);
    assert_runs("python3", "~/next/python3");
}

static void a_version_that_is_missing_or_is_a_path_is_an_error(void **state)
{
    (void)state;
    put_pyenv();
    put_file("~/.python-version", "2.7\n");
    assert_contains(find_failure("python3")->message, ".python-version chooses version 2.7");
    put_file("~/.python-version", "../../next\n");
    assert_int_equal(find_failure("python3")->code, ENOENT);
}

static void a_shebang_may_lead_through_a_shim(void **state)
{
    (void)state;
    put_pyenv();
    put_script("~/by-name", "#!/usr/bin/env python3\n");
    put_script("~/by-path", "#!~/.pyenv/shims/python3\n");
    assert_shows("~/by-name", "~/.pyenv/versions/3.12.0 ~/by-name");
    assert_contains(path_inside(), "~/.pyenv/versions/3.12.0/bin:");
    find("~/by-path");
    assert_contains(links(), "~/.pyenv/shims/python3 -> ~/.pyenv/versions/3.12.0/bin/python3");
}

static void asdf_reads_tool_versions(void **state)
{
    (void)state;
    put_node("~/.asdf/installs/nodejs/18.0.0");
    put_node("~/.asdf/installs/nodejs/20.0.0");
    put_script("~/.asdf/shims/npx", "#!/bin/sh\n");
    put_file("~/.tool-versions", "ruby 3.0\nnodejs 18.0.0 # old\n");
    set_cwd("~/a");
    assert_shows("~/.asdf/shims/npx", "~/.asdf/installs/nodejs/18.0.0");
    put_file("~/a/.tool-versions", "nodejs 19.0.0\n");
    assert_int_equal(find_failure("~/.asdf/shims/npx")->code, ENOENT);
    put_file("~/a/.tool-versions", "nodejs 19.0.0 20.0.0\n");
    assert_shows("~/.asdf/shims/npx", "~/.asdf/installs/nodejs/20.0.0");
    assert_int_equal(setenv("ASDF_NODEJS_VERSION", "18.0.0", 1), 0);
    assert_shows("~/.asdf/shims/npx", "~/.asdf/installs/nodejs/18.0.0");
}

static void mise_reads_its_toml(void **state)
{
    (void)state;
    put_node("~/mise/installs/node/18.1.0");
    put_node("~/mise/installs/node/20.1.0");
    put_link("~/mise/installs/node/lts", "./18.1.0");
    put_script("~/mise/installs/npm-a-b/1.0/lib/node_modules/@a/b/b.js", "#!/usr/bin/env node\n");
    put_link("~/mise/installs/npm-a-b/1.0/bin/b", "../lib/node_modules/@a/b/b.js");
    put_link("~/mise/shims/node", "/bin/true");
    put_link("~/mise/shims/b", "/bin/true");
    put_file("~/.config/mise/config.toml",
             "[env]\nnode = '18'\n[tools]\nnode = \"20\"\n\"npm:@a/b\" = 'latest'\n");
    set_search_path("~/mise/shims");
    set_cwd("~/a");
    assert_shows("b",
                 "~/mise/installs/node/20.1.0 ~/mise/installs/npm-a-b/1.0/lib/node_modules/@a/b");
    put_file("~/a/mise.toml", "[tools]\nnode = { version = \"lts\", os = [\"linux\"] }\n");
    assert_shows("node", "~/mise/installs/node/18.1.0");
}

static void volta_reads_its_json(void **state)
{
    (void)state;
    put_node("~/.volta/tools/image/node/18.0.0");
    put_node("~/.volta/tools/image/node/20.0.0");
    put_binary("~/.volta/bin/volta-shim");
    put_link("~/.volta/bin/npx", "~/.volta/bin/volta-shim");
    put_link("~/.volta/bin/b", "~/.volta/bin/volta-shim");
    put_file("~/.volta/tools/user/platform.json",
             "{\"node\":{\"runtime\":\"20.0.0\",\"npm\":null}}");
    put_file("~/.volta/tools/user/bins/b.json",
             "{\"package\":\"b\",\"platform\":{\"node\":\"18.0.0\"}}");
    put_script("~/.volta/tools/image/packages/b/lib/node_modules/b/b.js", "#!/usr/bin/env node\n");
    put_link("~/.volta/tools/image/packages/b/bin/b", "../lib/node_modules/b/b.js");
    set_search_path("~/.volta/bin");
    assert_shows("npx", "~/.volta/tools/image/node/20.0.0");
    assert_shows(
        "b", "~/.volta/tools/image/node/18.0.0 ~/.volta/tools/image/packages/b/lib/node_modules/b");
    set_cwd("~/a");
    put_file("~/a/package.json", "{\"volta\":{\"node\":\"18.0.0\"}}");
    assert_shows("npx", "~/.volta/tools/image/node/18.0.0");
}

static void a_link_to_a_shim_is_a_shim(void **state)
{
    (void)state;
    put_pyenv();
    put_link("~/bin/python", "~/.pyenv/shims/python3");
    assert_runs("~/bin/python", "~/.pyenv/versions/3.12.0/bin/python3");
    put_node("~/.volta/tools/image/node/20.0.0");
    put_binary("~/.volta/bin/volta-shim");
    put_link("~/.volta/bin/npx", "volta-shim");
    put_file("~/.volta/tools/user/platform.json", "{\"node\":{\"runtime\":\"20.0.0\"}}");
    put_link("~/bin/npx", "~/.volta/bin/npx");
    assert_shows("~/bin/npx", "~/.volta/tools/image/node/20.0.0");
}

static void voltas_own_npm_runs_on_its_node(void **state)
{
    (void)state;
    put_node("~/.volta/tools/image/node/20.0.0");
    put_file("~/.volta/tools/image/npm/11.0.0/package.json", "{}");
    put_script("~/.volta/tools/image/npm/11.0.0/bin/npx",
               "#!/bin/sh\nnode \"$basedir/npx-cli.js\" \"$@\"\n");
    put_binary("~/.volta/bin/volta-shim");
    put_link("~/.volta/bin/npx", "volta-shim");
    put_file("~/.volta/tools/user/platform.json",
             "{\"node\":{\"runtime\":\"20.0.0\",\"npm\":\"11.0.0\"}}");
    assert_shows("~/.volta/bin/npx",
                 "~/.volta/tools/image/node/20.0.0 ~/.volta/tools/image/npm/11.0.0");
}

static void a_wrapper_may_name_a_shim(void **state)
{
    (void)state;
    put_pyenv();
    put_script("~/start", "#!/bin/sh\nexec ~/.pyenv/shims/python3 -m server\n");
    assert_shows("~/start", "~/.pyenv/versions/3.12.0 ~/start");
    assert_contains(links(), "~/.pyenv/shims/python3 -> ~/.pyenv/versions/3.12.0/bin/python3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOME_TEST(pyenv_chooses_by_variable_then_folder_then_default),
        HOME_TEST(a_version_that_is_missing_or_is_a_path_is_an_error),
        HOME_TEST(a_shebang_may_lead_through_a_shim),
        HOME_TEST(asdf_reads_tool_versions),
        HOME_TEST(mise_reads_its_toml),
        HOME_TEST(volta_reads_its_json),
        HOME_TEST(a_link_to_a_shim_is_a_shim),
        HOME_TEST(voltas_own_npm_runs_on_its_node),
        HOME_TEST(a_wrapper_may_name_a_shim),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
