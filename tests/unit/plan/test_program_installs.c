/* Commands, their interpreters and the installs around them. */
#include "made_up_home.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define NVM "~/.nvm/versions/node/v20"
#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

static void a_system_program_needs_nothing(void **state)
{
    (void)state;
    set_search_path("~/bin:.::relative");
    put_binary("~/true");
    assert_int_equal(find("/bin/true")->parts.count, 0);
    assert_false(find("true")->needs_cwd);
    assert_string_equal(shown(), "");
    assert_string_equal(path_inside(), SYSTEM_PATH);
}

static void the_path_inside_keeps_what_can_be_seen(void **state)
{
    (void)state;
    put_node(NVM);
    grant_read("~/tools");
    put_link("~/.nix-profile", "/usr");
    set_search_path("~/hidden:~/tools/bin:~/.nix-profile/bin:/usr/bin");
    find(NVM "/bin/node");
    assert_contains(path_inside(),
                    NVM "/bin:~/tools/bin:~/.nix-profile/bin:/usr/bin:/usr/local/bin");
    assert_contains(links(), "~/.nix-profile -> /usr");
}

static void failures_say_whether_it_is_missing_or_cannot_run(void **state)
{
    (void)state;
    put_script("~/orphan", "#!/no/such/interpreter\n");
    put_script("~/bare", "echo\n");
    put_script("~/dos", "#!/bin/sh\r\n");
    put_script("~/circle", "#!~/circle\n");
    put_script("~/other.exe", ELFMAG "\1 is the class of a 32-bit program, and this is padding");
    assert_int_equal(mkfifo(expand("~/fifo"), 0755), 0);
    assert_int_equal(find_failure("no-such-command")->code, ENOENT);
    assert_int_equal(find_failure("~/nothing")->code, ENOENT);
    assert_int_equal(find_failure("~/orphan")->code, ENOENT);
    assert_int_equal(find_failure("~/secret")->code, EACCES);
    assert_int_equal(find_failure("~")->code, EACCES);
    assert_int_equal(find_failure("~/fifo")->code, EACCES);
    assert_int_equal(find_failure("~/bare")->code, EACCES);
    assert_contains(find_failure("~/circle")->message, "circle");
    assert_contains(find_failure("~/dos")->message, "carriage return");
    assert_contains(find_failure("~/other.exe")->message, "32-bit");
    set_search_path("~");
    assert_int_equal(find_failure("secret")->code, EACCES);
}

static void nvm_works_without_being_on_the_path(void **state)
{
    (void)state;
    put_node(NVM);
    put_node("~/.nvm/versions/node/v18");
    assert_shows(NVM "/bin/npx -y server ~/secret", NVM);
    assert_int_equal(find(NVM "/bin/npx")->parts.count, 1);
    assert_string_equal(path_inside(), NVM "/bin:" SYSTEM_PATH);
    assert_shows("env A=b " NVM "/bin/npx", NVM);
}

static void links_on_the_way_are_kept(void **state)
{
    (void)state;
    put_node("~/.local/share/fnm/node-versions/v20/installation");
    put_link("~/.local/state/fnm_multishells/1",
             "~/.local/share/fnm/node-versions/v20/installation");
    set_search_path("~/.local/state/fnm_multishells/1/bin");
    assert_shows("npx", "~/.local/share/fnm/node-versions/v20/installation");
    assert_contains(links(), "~/.local/state/fnm_multishells/1 -> ");
}

static void a_shared_prefix_gives_only_the_file(void **state)
{
    (void)state;
    put_binary("~/.cargo/bin/server");
    put_file("~/.cargo/lib/x", "");
    put_binary("~/go/bin/server");
    put_binary("~/bin/server");
    put_file("~/lib/x", "");
    put_node("~/.local");
    assert_shows("~/.cargo/bin/server", "~/.cargo/bin/server");
    assert_shows("~/go/bin/server", "~/go/bin/server");
    assert_shows("~/bin/server", "~/bin/server");
    assert_shows("~/.local/bin/npx", "~/.local/bin/node ~/.local/lib/node_modules/npm");
}

static void an_application_gets_its_program_folders(void **state)
{
    (void)state;
    put_binary("~/tool/bin/server");
    put_file("~/tool/share/data", "");
    put_file("~/tool/ssl/server.key", "");
    put_file("~/tool/etc/settings", "");
    assert_shows("~/tool/bin/server", "~/tool/bin ~/tool/share");
    put_file("~/tool/notes.txt", "");
    assert_shows("~/tool/bin/server", "~/tool/bin ~/tool/share");
}

static void global_packages_come_with_their_dependencies(void **state)
{
    (void)state;
    put_script("~/.npm-global/lib/node_modules/@a/b/cli.js", "#!/usr/bin/env node\n");
    put_file("~/.npm-global/lib/node_modules/other/index.js", "");
    put_link("~/.npm-global/bin/b", "../lib/node_modules/@a/b/cli.js");
    assert_shows("~/.npm-global/bin/b", "~/.npm-global/lib/node_modules/@a/b");

    put_script("~/.bun/install/global/node_modules/b/cli.js", "#!/usr/bin/env -S bun --smol\n");
    put_link("~/.bun/bin/b", "../install/global/node_modules/b/cli.js");
    put_binary("~/.bun/bin/bun");
    assert_shows("~/.bun/bin/b", "~/.bun/bin/bun ~/.bun/install/global/node_modules");

    put_file("~/pnpm/global/5/.pnpm/b@1/node_modules/b/cli.js", "");
    put_script("~/pnpm/b",
               "#!/bin/sh\nbasedir=$(dirname \"$0\")\nelse\n"
               "  exec node  \"$basedir/global/5/.pnpm/b@1/node_modules/b/cli.js\" \"$@\"\nfi\n");
    assert_shows("~/pnpm/b", "~/pnpm/b ~/pnpm/global/5/.pnpm");
}

static void conda_shows_one_environment(void **state)
{
    (void)state;
    put_python("~/miniconda3");
    put_folder("~/miniconda3/conda-meta");
    put_file("~/miniconda3/.condarc", "token");
    put_python("~/miniconda3/envs/work");
    put_folder("~/miniconda3/envs/work/conda-meta");
    put_script("~/miniconda3/envs/work/bin/server", "#!~/miniconda3/envs/work/bin/python3\n");
    assert_shows("~/miniconda3/bin/python3", "~/miniconda3/bin ~/miniconda3/lib");
    assert_shows("~/miniconda3/envs/work/bin/server", "~/miniconda3/envs/work");
}

static void a_tool_in_a_venv_brings_the_venv_and_its_base(void **state)
{
    (void)state;
    static const char *const starts[] = {
        "#!~/tools/x/bin/python -E\n",
        "#!/bin/sh\n'''exec' \"~/tools/x/bin/python\" \"$0\" \"$@\"\n' '''\n",
        "#!/bin/sh\n'''exec' \"$(dirname -- \"$(realpath -- \"$0\")\")\"/'python' \"$0\" \"$@\"\n",
    };

    put_python("~/pythons/3");
    put_venv("~/tools/x", "~/pythons/3");
    put_link("~/.local/bin/x", "~/tools/x/bin/x");
    for (size_t i = 0; i < sizeof starts / sizeof starts[0]; i++) {
        put_script("~/tools/x/bin/x", starts[i]);
        assert_shows("~/.local/bin/x", "~/pythons/3 ~/tools/x");
        assert_contains(path_inside(), "~/tools/x/bin");
    }
    put_binary("~/tools/x/bin/python"); /* As with --copies. */
    assert_shows("~/tools/x/bin/python", "~/pythons/3 ~/tools/x");
}

static void editable_installs_are_followed(void **state)
{
    (void)state;
    put_python("~/py");
    put_venv("~/env", "~/py");
    put_file("~/a/pyproject.toml", "");
    put_folder("~/a/src/a");
    put_file("~/b/setup.py", "");
    put_file("~/b/one.py", "");
    put_folder("~/b/two");
    put_file("~/env/lib/python3.99/site-packages/a.pth", "# comment\nimport os\n~/a/src\n");
    put_file("~/env/lib/python3.99/site-packages/__editable___b_finder.py",
             "\nMAPPING: dict[str, str] = {'one': '~/b/one', 'two': '~/b/two'}\n");
    assert_shows("~/env/bin/python -m a", "~/a/src ~/b/one.py ~/b/two ~/env ~/py");
    assert_string_equal(warnings(), "");
}

static void a_shared_site_gives_only_the_editable_that_is_run(void **state)
{
    (void)state;
    put_python("~/py");
    put_file("~/a/pyproject.toml", "");
    put_folder("~/a/a");
    put_file("~/b/pyproject.toml", "");
    put_folder("~/b/b");
    set_cwd("~/elsewhere");
    put_file("~/.local/lib/python3.99/site-packages/all.pth", "~/a\n~/b\n");
    put_script("~/.local/bin/b", "#!~/py/bin/python3\nfrom b.cli import main\nsys.exit(main())\n");
    assert_shows("~/py/bin/python3 -m a.main", "~/.local/lib/python3.99/site-packages ~/a ~/py");
    assert_shows("~/.local/bin/b", "~/.local/bin/b ~/.local/lib/python3.99/site-packages ~/b ~/py");
}

static void uvx_gets_uv_and_its_pythons(void **state)
{
    (void)state;
    put_binary("~/.local/bin/uv");
    put_binary("~/.local/bin/uvx");
    put_python("~/.local/share/uv/python/cpython-3-linux-gnu");
    put_file("~/.local/share/uv/credentials/credentials.toml", "");
    assert_shows("~/.local/bin/uvx server ~/secret",
                 "~/.local/bin/uv ~/.local/bin/uvx ~/.local/share/uv/python/cpython-3-linux-gnu");
    assert_string_equal(variables(), "");
    put_python("~/data/uv/python/cpython-3-linux-gnu");
    assert_int_equal(setenv("XDG_DATA_HOME", expand("~/data"), 1), 0);
    find("~/.local/bin/uvx server");
    assert_string_equal(variables(), "UV_PYTHON_INSTALL_DIR=~/data/uv/python");
}

/* A program with no code, only a loader, one library and a RUNPATH. */
static void put_linked(const char *path, const char *loader, const char *library,
                       const char *runpath)
{
    struct Image {
        Elf64_Ehdr header;
        Elf64_Phdr segments[3];
        Elf64_Dyn dynamic[4];
        char strings[3][256];
    } image = {
        .segments = {{.p_type = PT_LOAD, .p_vaddr = 4096, .p_filesz = sizeof image},
                     {.p_type = PT_INTERP, .p_offset = offsetof(struct Image, strings)},
                     {.p_type = PT_DYNAMIC, .p_offset = offsetof(struct Image, dynamic)}},
        .dynamic = {{DT_STRTAB, {4096 + offsetof(struct Image, strings)}},
                    {DT_NEEDED, {256}},
                    {DT_RUNPATH, {512}}},
    };
    const char *const strings[] = {loader, library, runpath};

    put_binary(path);

    int fd = open(expand(path), O_RDWR | O_CLOEXEC);

    assert_int_equal(read(fd, &image.header, sizeof image.header), sizeof image.header);
    image.header.e_phoff = offsetof(struct Image, segments);
    image.header.e_phnum = 3;
    for (size_t i = 0; i < 3; i++)
        memcpy(image.strings[i], expand(strings[i]), strlen(expand(strings[i])));
    assert_int_equal(pwrite(fd, &image, sizeof image, 0), sizeof image);
    assert_int_equal(close(fd), 0);
}

static void a_binary_gets_its_loader_and_libraries(void **state)
{
    (void)state;
    put_binary("~/loader/ld.so");
    put_linked("~/x/server", "~/loader/ld.so", "liba.so", "/nowhere:$ORIGIN/../a/lib");
    put_linked("~/a/lib/liba.so", "", "libb.so", "~/b");
    put_linked("~/b/libb.so", "", "liba.so", "~/a/lib");
    assert_shows("~/x/server", "~/a/lib ~/b/libb.so ~/loader/ld.so ~/x/server");
}

static void a_binary_cannot_name_other_files(void **state)
{
    (void)state;
    put_linked("~/x/server", "", "secret", "~");
    assert_shows("~/x/server", "~/x/server");
    put_linked("~/x/server", "", "~/secret", "");
    assert_shows("~/x/server", "~/x/server");
    put_linked("~/x/server", "~/secret", "", "");
    assert_contains(find_failure("~/x/server")->message, "is not a program");
    for (off_t size = 1000; size > 60; size -= 37) {
        put_linked("~/x/server", "", "secret", "~");
        assert_int_equal(truncate(expand("~/x/server"), size), 0);
        assert_shows("~/x/server", "~/x/server");
    }
}

static void uv_keeps_its_data_out_of_a_read_only_home(void **state)
{
    (void)state;
    put_binary("~/.local/bin/uvx");
    grant_read("~");
    find("~/.local/bin/uvx server");
    assert_contains(variables(), "UV_TOOL_DIR=~/.cache/uv-tools");
    assert_contains(variables(), "UV_PYTHON_INSTALL_DIR=~/.cache/uv-python");
    put_python("~/.local/share/uv/python/cpython-3-linux-gnu");
    find("~/.local/bin/uvx server");
    assert_string_equal(variables(), "UV_TOOL_DIR=~/.cache/uv-tools");
    grant_write("~/.local/share/uv");
    find("~/.local/bin/uvx server");
    assert_string_equal(variables(), "");
}

static void the_tokens_in_a_runtime_stay_out(void **state)
{
    (void)state;
    put_node(NVM);
    put_file(NVM "/etc/npmrc", "token");
    assert_shows(NVM "/bin/npx", NVM "/bin " NVM "/lib");
    put_python("~/conda/envs/work");
    put_file("~/conda/envs/work/conda-meta/state", "token");
    assert_shows("~/conda/envs/work/bin/python3", "~/conda/envs/work/bin ~/conda/envs/work/lib");
}

static void a_runtime_may_stand_for_the_systems(void **state)
{
    (void)state;
    put_folder(NVM "/lib/node_modules");
    put_link(NVM "/bin/node", "/bin/true");
    assert_shows(NVM "/bin/node", NVM);
    put_script("~/x/bin/node", "#!/bin/sh\nexec /bin/true\n");
    put_script("~/x/bin/npx", "#!/usr/bin/env node\n");
    assert_shows("~/x/bin/npx", "~/x/bin/node ~/x/bin/npx");
}

static void uvx_does_not_get_the_venv_that_happens_to_be_active(void **state)
{
    (void)state;
    put_binary("~/.local/bin/uvx");
    put_python("~/py");
    put_venv("~/p/.venv", "~/py");
    put_link("~/p/.venv/bin/python3", "python");
    put_file("~/p/pyproject.toml", "");
    put_file("~/p/.venv/lib/python3.99/site-packages/p.pth", "~/p\n");
    set_search_path("~/p/.venv/bin");
    assert_shows("~/.local/bin/uvx server", "~/.local/bin/uvx ~/py");
    assert_contains(path_inside(), "~/py/bin:");
    put_binary("~/p/.venv/bin/python3"); /* As with --copies. */
    assert_shows("~/.local/bin/uvx server", "~/.local/bin/uvx");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOME_TEST(a_system_program_needs_nothing),
        HOME_TEST(the_path_inside_keeps_what_can_be_seen),
        HOME_TEST(failures_say_whether_it_is_missing_or_cannot_run),
        HOME_TEST(nvm_works_without_being_on_the_path),
        HOME_TEST(links_on_the_way_are_kept),
        HOME_TEST(a_shared_prefix_gives_only_the_file),
        HOME_TEST(an_application_gets_its_program_folders),
        HOME_TEST(global_packages_come_with_their_dependencies),
        HOME_TEST(conda_shows_one_environment),
        HOME_TEST(a_tool_in_a_venv_brings_the_venv_and_its_base),
        HOME_TEST(editable_installs_are_followed),
        HOME_TEST(a_shared_site_gives_only_the_editable_that_is_run),
        HOME_TEST(uvx_gets_uv_and_its_pythons),
        HOME_TEST(a_binary_gets_its_loader_and_libraries),
        HOME_TEST(a_binary_cannot_name_other_files),
        HOME_TEST(uv_keeps_its_data_out_of_a_read_only_home),
        HOME_TEST(the_tokens_in_a_runtime_stay_out),
        HOME_TEST(a_runtime_may_stand_for_the_systems),
        HOME_TEST(uvx_does_not_get_the_venv_that_happens_to_be_active),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
