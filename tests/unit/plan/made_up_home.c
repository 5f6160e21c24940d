#include "made_up_home.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/system.h"

static struct {
    char *root;
    const char *home, *cwd, *search_path;
    StrList granted;
    Territory territory;
    Program program;
    Error err;
    StrList kept;
} world;

static const char *keep(char *text)
{
    strlist_take(&world.kept, text);
    return text;
}

static const char *replace_all(const char *text, const char *from, const char *to)
{
    const char *done = "";

    for (const char *at = strstr(text, from); at; at = strstr(text, from)) {
        done = keep(xasprintf("%s%.*s%s", done, (int)(at - text), text, to));
        text = at + strlen(from);
    }
    return keep(xasprintf("%s%s", done, text));
}

const char *expand(const char *text)
{
    return replace_all(text, "~", world.home);
}

static const char *contract(const StrList *list, const char *separator)
{
    return replace_all(keep(strlist_join(list, separator)), world.home, "~");
}

int home_setup(void **state)
{
    char root[] = "/var/tmp/mcpcage-unit-XXXXXX";

    (void)state;
    if (!mkdtemp(root) || clearenv() != 0)
        return -1;
    world.root = must_have(realpath(root, NULL));
    world.home = keep(path_join(world.root, "home"));
    world.cwd = world.home;
    world.territory.store = path_join(world.root, "store");
    /* Stand-ins for the interpreters, which the machine need not have. */
    world.search_path = keep(path_join(world.root, "tools"));
    AUTO_STRLIST StrList tools = {0};

    strlist_split(&tools, "node python python3 npx npm uv bun deno java ruby perl php dotnet", " ");
    for (size_t i = 0; i < tools.count; i++)
        put_link(keep(path_join(world.search_path, tools.items[i])), "/bin/true");
    put_file("~/secret", "secret");
    put_script("~/.ssh/id_rsa", "secret");
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int home_teardown(void **state)
{
    int result = nftw(world.root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

    (void)state;
    program_clear(&world.program);
    strlist_clear(&world.granted);
    strlist_clear(&world.territory.writable);
    strlist_clear(&world.kept);
    free(world.territory.store);
    free(world.root);
    return result;
}

void put_folder(const char *path)
{
    assert_int_equal(dir_ensure_path(expand(path), 0755, &world.err), 0);
}

static const char *make_room(const char *path)
{
    put_folder(keep(path_parent(path)));
    assert_true(unlink(expand(path)) == 0 || errno == ENOENT);
    return expand(path);
}

static void put_bytes(const char *path, const char *bytes, size_t size, mode_t mode)
{
    AUTO_CLOSE int fd = open(make_room(path), O_WRONLY | O_CREAT | O_CLOEXEC, mode);

    assert_int_equal(fd_write_all(fd, bytes, size), 0);
}

void put_file(const char *path, const char *content)
{
    put_bytes(path, expand(content), strlen(expand(content)), 0644);
}

void put_script(const char *path, const char *content)
{
    put_bytes(path, expand(content), strlen(expand(content)), 0755);
}

void put_copy(const char *path, const char *source)
{
    AUTO_FREE char *bytes = NULL;
    size_t size = 0;

    assert_int_equal(file_read(AT_FDCWD, source, 64 << 20, &bytes, &size, &world.err), 0);
    put_bytes(path, bytes, size, 0755);
}

void put_binary(const char *path)
{
    put_copy(path, "/bin/true");
}

void put_link(const char *path, const char *target)
{
    assert_int_equal(symlink(expand(target), make_room(path)), 0);
}

#define IN(folder, name) keep(path_join(folder, name))

void put_node(const char *prefix)
{
    put_binary(IN(prefix, "bin/node"));
    put_script(IN(prefix, "lib/node_modules/npm/bin/npx-cli.js"), "#!/usr/bin/env node\n");
    put_link(IN(prefix, "bin/npx"), "../lib/node_modules/npm/bin/npx-cli.js");
}

void put_python(const char *prefix)
{
    put_binary(IN(prefix, "bin/python3.99"));
    put_link(IN(prefix, "bin/python3"), "python3.99");
    put_file(IN(prefix, "lib/python3.99/os.py"), "");
}

void put_venv(const char *folder, const char *base)
{
    put_link(IN(folder, "bin/python"), IN(base, "bin/python3"));
    put_file(IN(folder, "pyvenv.cfg"), keep(xasprintf("home = %s/bin\n", base)));
    put_folder(IN(folder, "lib/python3.99/site-packages"));
}

void set_cwd(const char *path)
{
    put_folder(path);
    world.cwd = expand(path);
}

void set_search_path(const char *folders)
{
    world.search_path = expand(folders);
}

void grant_read(const char *path)
{
    strlist_add(&world.granted, expand(path));
}

void grant_write(const char *path)
{
    grant_read(path);
    strlist_add(&world.territory.writable, expand(path));
}

void remember_writable(const char *path)
{
    put_file(IN(world.territory.store, keep(territory_record_name(expand(path)))), "");
}

static int search(const char *line)
{
    AUTO_STRLIST StrList words = {0};

    strlist_split(&words, expand(line), " ");

    const ProgramQuery query = {
        .command = words.items[0],
        .args = &(StrList){words.items + 1, words.count - 1},
        .cwd = world.cwd,
        .home = world.home,
        .search_path = world.search_path,
        .granted = &world.granted,
        .territory = &world.territory,
    };

    program_clear(&world.program);
    return program_find(&query, &world.program, &world.err);
}

const Program *find(const char *line)
{
    if (search(line) < 0)
        fail_msg("%s: %s", line, world.err.message);
    return &world.program;
}

const Error *find_failure(const char *line)
{
    if (search(line) == 0)
        fail_msg("%s was found, and shows %s", line, shown());
    return &world.err;
}

const char *shown(void)
{
    const ProgramParts *parts = &world.program.parts;
    AUTO_STRLIST StrList paths = {0};

    for (size_t i = 0; i < parts->count; i++) {
        const char *real = parts->items[i].path.real;
        bool covered = system_covers(real);

        for (size_t j = 0; j < parts->count; j++)
            covered = covered || (path_is_within(real, parts->items[j].path.real) &&
                                  !text_equal(real, parts->items[j].path.real));
        if (!covered)
            strlist_add_once(&paths, real);
    }
    strlist_sort(&paths);
    return contract(&paths, " ");
}

const char *links(void)
{
    AUTO_STRLIST StrList all = {0};

    for (size_t i = 0; i < world.program.parts.count; i++) {
        const Links *list = &world.program.parts.items[i].path.links;

        for (size_t j = 0; j < list->count; j++)
            strlist_addf(&all, "%s -> %s", list->items[j].path, list->items[j].content);
    }
    return contract(&all, "\n");
}

const char *warnings(void)
{
    return contract(&world.program.warnings, "\n");
}

const char *path_inside(void)
{
    return contract(&world.program.search_path, ":");
}

const char *variables(void)
{
    return contract(&world.program.env, " ");
}
