/* What a server or a package wrote cannot widen the view. Where only the territory makes the
 * difference, the same files are first shown to work as the user's own. */
#include "made_up_home.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"

#define SITE "~/p/.venv/lib/python3.99/site-packages"

static void a_planted_link_is_refused_until_its_target_is_granted(void **state)
{
    (void)state;
    put_file("~/other/package.json", "{}");
    put_script("~/other/s.js", "#!/usr/bin/env node\n");
    put_link("~/p/s.js", "~/other/s.js");
    assert_shows("node ~/p/s.js", "~/other");
    remember_writable("~/p");
    assert_int_equal(find_failure("node ~/p/s.js")->code, EPERM);
    assert_contains(find_failure("~/p/s.js")->mend, expand("--read ~/other/s.js"));
    grant_read("~/other/s.js");
    assert_shows("node ~/p/s.js", "~/other/s.js");
}

static void a_planted_shebang_leads_only_to_runtimes(void **state)
{
    (void)state;
    put_binary("~/private/tool");
    put_node("~/node");
    set_search_path("~/private:~/node/bin");
    put_script("~/p/s", "#!/usr/bin/env tool\n");
    assert_shows("~/p/s", "~/p/s ~/private/tool");
    grant_write("~/p");
    assert_int_equal(find_failure("~/p/s")->code, EPERM);
    put_script("~/p/s", "#!/usr/bin/env -S node ~/secret\n");
    assert_shows("~/p/s", "~/node ~/p/s");
    remember_writable("~/node");
    assert_int_equal(find_failure("~/p/s")->code, EPERM);
}

static void replacing_the_command_does_not_make_a_script_of_its_argument(void **state)
{
    (void)state;
    put_node("~/node");
    put_link("~/p/server", "~/node/bin/node");
    grant_write("~/p");
    assert_shows("~/p/server ~/secret", "~/node");
}

static void a_writable_venv_reaches_its_python_and_nothing_else(void **state)
{
    (void)state;
    put_python("~/.local/share/uv/python/cpython-3-linux-gnu");
    put_venv("~/p/.venv", "~/.local/share/uv/python/cpython-3-linux-gnu");
    put_file("~/other/pyproject.toml", "");
    put_file(SITE "/x.pth", "~/other\n");
    find("~/p/.venv/bin/python");
    assert_contains(shown(), "~/other");
    grant_write("~/p");
    put_file("~/p/.venv/pyvenv.cfg", "home = ~/other\n");
    assert_shows("~/p/.venv/bin/python", "~/.local/share/uv/python/cpython-3-linux-gnu ~/p/.venv");
    assert_contains(warnings(), "--read ~/other");
}

static void a_link_cannot_pass_through_another_venv(void **state)
{
    (void)state;
    put_python("~/py");
    put_venv("~/other", "~/py");
    put_link("~/p/python", "~/other/bin/python");
    assert_shows("~/p/python", "~/other ~/py");
    grant_write("~/p");
    assert_shows("~/p/python", "~/py");
}

static void a_runtime_cannot_be_faked_around_a_grant(void **state)
{
    (void)state;
    put_node("~/stuff");
    put_file("~/stuff/share/diary", "");
    assert_shows("~/stuff/bin/node", "~/stuff");
    grant_write("~/stuff/bin");
    assert_shows("~/stuff/bin/node", "~/stuff/bin/node");
}

static void removing_a_marker_does_not_widen_the_project(void **state)
{
    (void)state;
    put_file("~/w/package.json", "{}");
    put_file("~/w/a/s.js", "");
    put_folder("~/w/node_modules/dep");
    assert_shows("node ~/w/a/s.js", "~/w");
    grant_write("~/w/a");
    assert_shows("node ~/w/a/s.js", "~/w/a/s.js ~/w/node_modules");
    assert_contains(warnings(), "--read ~/w");
}

static void planted_dependencies_stay_within_the_territory(void **state)
{
    (void)state;
    put_file("~/w/a/package.json", "{\"dependencies\":{\"b\":\"*\"}}");
    put_file("~/w/a/s.js", "");
    put_file("~/w/b/package.json", "{}");
    put_file("~/other/package.json", "{}");
    put_link("~/w/node_modules/b", "../b");
    put_link("~/w/a/node_modules/other", "~/other");
    assert_shows("node ~/w/a/s.js", "~/other ~/w/a ~/w/b ~/w/node_modules");
    remember_writable("~/w/a");
    assert_shows("node ~/w/a/s.js", "~/w/a ~/w/node_modules");
    assert_contains(warnings(), "--read ~/w/b");
    assert_contains(warnings(), "--read ~/other");
}

static void a_writable_pnpm_member_keeps_its_dependencies(void **state)
{
    (void)state;
    put_file("~/w/a/package.json", "{}");
    put_file("~/w/a/s.js", "");
    put_file("~/w/node_modules/.pnpm/b@1/node_modules/b/package.json", "{}");
    put_link("~/w/a/node_modules/b", "../../node_modules/.pnpm/b@1/node_modules/b");
    grant_write("~/w/a");
    assert_shows("node ~/w/a/s.js", "~/w/a ~/w/node_modules");
    assert_string_equal(warnings(), "");
}

static void a_flood_of_packages_is_cut_short(void **state)
{
    char name[64];
    char target[64];

    (void)state;
    put_file("~/p/package.json", "{}");
    put_script("~/p/s.js", "#!/usr/bin/env node\n");
    for (int i = 0; i < 1100; i++) {
        text_format(name, sizeof name, "~/p/%d/package.json", i);
        put_file(name, "{}");
        text_format(name, sizeof name, "~/p/node_modules/%d", i);
        text_format(target, sizeof target, "../%d", i);
        put_link(name, target);
    }
    assert_shows("~/p/s.js", "~/p");
    assert_contains(warnings(), "too many parts to follow");
}

static void a_hostile_shebang_exposes_nothing(void **state)
{
    (void)state;
    static const char *const starts[] = {
        "#!~/.ssh/id_rsa\n",
        "#!~/secret\n",
        "#!~/executable-secret\n",
        "#!~/bin/backup.sh\n",
        "#!/usr/bin/env ~/secret\n",
        "#!/bin/sh\n'''exec' ~/secret\n",
        "#!~\n",
    };

    put_script("~/executable-secret", "secret");
    put_script("~/bin/backup.sh", "#!/bin/sh\npassword=secret\n");
    for (size_t i = 0; i < sizeof starts / sizeof starts[0]; i++) {
        put_script("~/p/server", starts[i]);
        assert_contains(find_failure("~/p/server")->message, "the interpreter of");
    }
}

static void hostile_python_metadata_exposes_nothing(void **state)
{
    (void)state;
    put_python("~/py");
    put_venv("~/p/.venv", "~/py");
    put_file("~/pyproject.toml", "");
    put_file("~/taxes/2026.pdf", "");
    put_file("~/p/.venv/pyvenv.cfg", "home = ~/taxes\n");
    put_file(SITE "/x.pth", "~/.ssh\n~/.ssh/id_rsa\n~/secret\n~\n/\n~/taxes\n../../../../..\n");
    put_file(SITE "/__editable___x_finder.py", "\nMAPPING = {'x': '~/secret'}\n");
    put_link("~/p/.venv/share", "~/taxes");
    put_file("~/p/.venv/stray", "");
    assert_int_equal(mkfifo(expand(SITE "/fifo.pth"), 0644), 0);
    assert_shows("~/p/.venv/bin/python", "~/p/.venv/bin ~/p/.venv/lib ~/p/.venv/pyvenv.cfg ~/py");
}

static void hostile_links_in_a_project_expose_nothing(void **state)
{
    (void)state;
    put_file("~/package.json", "{}");
    put_file("~/taxes/2026.pdf", "");
    put_file("~/p/package.json", "{}");
    put_file("~/p/s.js", "");
    put_link("~/p/node_modules/a", "~");
    put_link("~/p/node_modules/b", "~/.ssh");
    put_link("~/p/node_modules/c", "~/secret");
    put_link("~/p/node_modules/d", "~/taxes");
    put_link("~/p/node_modules/e", "e");
    assert_shows("node ~/p/s.js", "~/p");
    put_file("~/q/s.js", "");
    put_link("~/q/node_modules", "~/taxes");
    assert_shows("node ~/q/s.js", "~/q/s.js");
    put_link("~/q/s.js", "~/secret");
    assert_shows("node ~/q/s.js", "");
    put_script("~/r/launcher",
               "#!/bin/sh\nbasedir=.\n  exec node  \"$basedir/../secret\" \"$@\"\n");
    assert_shows("~/r/launcher", "~/r/launcher");
}

static void a_hostile_wrapper_exposes_nothing(void **state)
{
    (void)state;
    put_binary("~/private/tool");
    put_file("~/private/keys.js", "");
    put_file("~/other/package.json", "{}");
    put_file("~/other/s.js", "");
    put_file("~/other/notes", "");
    put_script("~/p/start", "#!/bin/sh\n~/private/tool\nnode ~/secret; node ~/private/keys.js\n"
                            "node ~/other/notes; node ~/other; cat ~/other/s.js\n"
                            "# node ~/other/s.js\necho 'a\nnode ~/other/s.js'\n\"$(\\");
    assert_shows("~/p/start", "~/p/start");
    put_python("~/py");
    put_venv("~/env", "~/py");
    set_search_path("~/env/bin");
    put_script("~/p/start", "#!/bin/sh\nnode ~/other/s.js\npython\n");
    assert_shows("~/p/start", "~/env ~/other ~/p/start ~/py");
    remember_writable("~/p");
    assert_shows("~/p/start", "~/p/start ~/py");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOME_TEST(a_planted_link_is_refused_until_its_target_is_granted),
        HOME_TEST(a_planted_shebang_leads_only_to_runtimes),
        HOME_TEST(replacing_the_command_does_not_make_a_script_of_its_argument),
        HOME_TEST(a_writable_venv_reaches_its_python_and_nothing_else),
        HOME_TEST(a_link_cannot_pass_through_another_venv),
        HOME_TEST(a_runtime_cannot_be_faked_around_a_grant),
        HOME_TEST(removing_a_marker_does_not_widen_the_project),
        HOME_TEST(planted_dependencies_stay_within_the_territory),
        HOME_TEST(a_writable_pnpm_member_keeps_its_dependencies),
        HOME_TEST(a_flood_of_packages_is_cut_short),
        HOME_TEST(a_hostile_shebang_exposes_nothing),
        HOME_TEST(hostile_python_metadata_exposes_nothing),
        HOME_TEST(hostile_links_in_a_project_expose_nothing),
        HOME_TEST(a_hostile_wrapper_exposes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
