/* What a server, a package or the kernel has written: programs and their settings, /proc, init's
 * reports, the log, a package manager's settings and its output. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

#include "backend/sandbox.h"
#include "base/file.h"
#include "base/mount.h"
#include "base/path.h"
#include "fuzz.h"
#include "limits/cgroup/hierarchy.h"
#include "limits/watchdog/shared_memory.h"
#include "packages/settings.h"
#include "packages/transcript.h"
#include "plan/program.h"
#include "plan/sensitive.h"
#include "policy/spec.h"
#include "policy/syntax/toml.h"
#include "store/log.h"

#define SCRIPT "#!/bin/sh\n"
#define SITE "work/.venv/lib/python3.99/site-packages/"

/* A file that the search for a program reads, its usual content, and a command that leads there. */
static const struct {
    const char *path, *content, *command;
} slots[] = {
    {"work/program", SCRIPT, "./program"},
    {"work/package.json", "{}", "npm start"},
    {"work/node_modules/a/package.json", "{}", "node node_modules/a/index.js"},
    {"work/.venv/pyvenv.cfg", "", ".venv/bin/python -m a"},
    {SITE "a.pth", "", ".venv/bin/python -m a"},
    {SITE "__editable__a_finder.py", "", ".venv/bin/python -m a"},
    {"work/pyproject.toml", "", "uv run a"},
    {"work/.python-version", "", "../.pyenv/shims/python3"},
    {"work/.tool-versions", "", "../mise/shims/node"},
    {"work/mise.toml", "", "../mise/shims/node"},
    {"work/package.json", "{}", "../.volta/bin/node"},
    {"work/linked/package.json", "{}", "node a.js"},
    {"work/node_modules/.bin/a", SCRIPT, "node_modules/.bin/a"},
};

static void make_home(void)
{
    static const char *const files[] = {
        "private/key",
        "private/package.json",
        "private/bin/tool",
        "work/a.js",
        "work/src/a.py",
        "work/node_modules/a/index.js",
        "work/node_modules/b/package.json",
        ".pyenv/shims/python3",
        ".pyenv/versions/3.9.1/bin/python3",
        "mise/installs/node/20.1.0/bin/node",
        ".volta/bin/volta-shim",
        ".volta/tools/image/node/20.1.0/bin/node",
    };
    static const char *const links[][2] = {
        {"bin/node", "/bin/true"},
        {"bin/npm", "/bin/true"},
        {"bin/uv", "/bin/true"},
        {"bin/python3", "/bin/true"},
        {"mise/shims/node", "/bin/true"},
        {".volta/bin/node", "volta-shim"},
        {"work/.venv/bin/python", "/bin/true"},
        {"work/node_modules/linked", "../linked"},
        {"work/linked/node_modules/private", "../../../private"},
    };
    static bool is_made;

    for (size_t i = 0; !is_made && i < ARRAY_LEN(files); i++)
        fuzz_write(files[i], span_of(SCRIPT));
    for (size_t i = 0; !is_made && i < ARRAY_LEN(slots); i++)
        fuzz_write(slots[i].path, span_of(slots[i].content));
    for (size_t i = 0; !is_made && i < ARRAY_LEN(links); i++) {
        fuzz_write(links[i][0], span_of(""));
        require(unlink(links[i][0]) == 0 && symlink(links[i][1], links[i][0]) == 0);
    }
    is_made = true;
}

/* The home's path differs from run to run, so inputs say @HOME. */
static void write_with_home(const char *path, Span input)
{
    const char *mark = memmem(input.text, input.length, "@HOME", strlen("@HOME"));

    if (!mark) {
        fuzz_write(path, input);
        return;
    }

    AUTO_FREE char *rest = input_text(span_between(mark + strlen("@HOME"), span_end(input)));
    AUTO_FREE char *text =
        xasprintf("%.*s%s%s", (int)(mark - input.text), input.text, fuzz_folder(), rest);

    fuzz_write(path, span_of(text));
}

/* Whatever a server writes in its own folder, the next run shows it nothing of the user's. */
static void check_program(Span input)
{
    uint8_t choice = input_take(&input);
    size_t slot = choice % 16 % ARRAY_LEN(slots);
    bool is_servers = choice / 16 % 2;
    AUTO_FREE char *work = path_join(fuzz_folder(), "work");
    AUTO_FREE char *bin = path_join(fuzz_folder(), "bin");
    AUTO_FREE char *private = path_join(fuzz_folder(), "private");
    const Territory territory = {
        .writable = {(char *[]){is_servers ? work : NULL, NULL}, is_servers}};
    __attribute__((cleanup(program_clear))) Program program = {0};
    AUTO_STRLIST StrList words = {0};
    Error err;

    make_home();
    write_with_home(slots[slot].path, input);
    strlist_split(&words, slots[slot].command, " ");

    const ProgramQuery query = {
        .command = words.items[0],
        .args = &(StrList){words.items + 1, words.count - 1},
        .cwd = work,
        .home = fuzz_folder(),
        .search_path = bin,
        .granted = &territory.writable,
        .territory = &territory,
    };

    (void)program_find(&query, &program, &err);
    fuzz_write(slots[slot].path, span_of(slots[slot].content));
    for (size_t i = 0; i < program.parts.count; i++) {
        const char *shown = program.parts.items[i].path.real;

        require(!path_is_within(fuzz_folder(), shown));
        require(!is_servers || !path_is_within(shown, private));
    }
}

/* A process chooses its name, and no name may change the numbers after it. */
static void check_process_name(Span input)
{
    AUTO_FREE char *name = input_text(input);
    AUTO_FREE char *stat =
        xasprintf("7 (%.64s) R 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n", name);
    Process process;
    Kinship kinship;

    (void)process_parse_stat(name, &process);
    require(process_parse_stat(stat, &process) && process.pid == 7 && process.state == 'R');
    require(process.parent == 4 && process.threads == 20 && process.start == 22);
    fuzz_write("7/stat", span_of(stat));
    require(process_kinship(AT_FDCWD, 7, &kinship) && kinship.state == 'R');
    require(kinship.parent == 4 && kinship.group == 5 && kinship.threads == 20);
}

/* A process also chooses the names of the files that it maps. */
static void check_mapping_name(Span input)
{
    AUTO_FREE char *name = input_text(input_cut(&(Span){input.text, input.length}, '\n'));
    AUTO_FREE char *maps = xasprintf("0-1 rw-s 0 00:01 5 /a%s\nPss: 3 kB\n", name);
    const SharedMemory shared = {.device = makedev(0, 1)};
    const SandboxView view = {.proc_fd = AT_FDCWD};
    const Process process = {.live_thread = 7};

    fuzz_write("7/smaps", input);
    (void)shared_memory_mapped(&shared, &view, &process);
    fuzz_write("7/smaps", span_of(maps));
    require(shared_memory_mapped(&shared, &view, &process) == 3072);
}

/* Wherever a .git file leads, the folder's own guards stay. */
static void check_git_file(Span input)
{
    AUTO_FREE char *tree = path_join(fuzz_folder(), "tree");
    AUTO_FREE char *git = path_join(tree, ".git");
    __attribute__((cleanup(sensitive_clear))) Sensitive found = {0};

    fuzz_write("bare/HEAD", span_of(""));
    write_with_home("tree/.git", input);
    require(sensitive_search(tree, &(StrList){0}, &found) && strlist_has(&found.runnable, git));
}

static void check_mounts(Span input)
{
    AUTO_FREE char *membership = input_text(input_cut(&input, '|'));
    AUTO_FREE char *mountinfo = input_text(input);
    AUTO_OWN_CGROUPS OwnCgroups own = {0};
    AUTO_STRLIST StrList pieces = {0};

    own_cgroups_parse(membership, mountinfo, &own);
    require(!own.v2 || text_starts_with(own.v2, own.v2_mount));
    for (const char *at = membership; *at; at++)
        strlist_addf(&pieces, strchr(" \t\n\\", *at) ? "\\%03o" : "%c", *at);

    AUTO_FREE char *escaped = strlist_join(&pieces, "");

    require(text_equal(mount_unescape(escaped), membership));
}

/* The input is repeated to a report's size, or to one byte more or less. */
static void check_init_report(Span input)
{
    char bytes[sizeof(InitReport) + 1] = "";
    size_t size = sizeof(InitReport) - 1 + input_take(&input) % 3;
    int ends[2];
    int status = 0;
    Error err;

    for (size_t i = 0; input.length > 0 && i < size; i++)
        bytes[i] = input.text[i % input.length];
    require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    require(write(ends[1], bytes, size) == (ssize_t)size);
    if (sandbox_await_start(&(Sandbox){.control = ends[0]}, &status, &err) == 0)
        require(size == sizeof(InitReport) && bytes[0] == INIT_STARTED);
    else
        require(memchr(err.message, 0, sizeof err.message) && memchr(err.mend, 0, sizeof err.mend));
    close_fd(&ends[0]);
    close_fd(&ends[1]);
}

/* No damage before a whole line hides it. */
static void check_log(Span input)
{
    AUTO_FREE char *damage = input_text(input);
    AUTO_FREE char *text = xasprintf("%s{\"version\":1,\"event\":\"last\"}\n", damage);
    AUTO_CLOSE int folder = open(fuzz_folder(), O_PATH | O_CLOEXEC);
    AUTO_JSON json_t *last = NULL;
    LogReader *reader = NULL;
    Error err;

    fuzz_write(LOG_FILE, span_of(text));
    require(log_reader_open(folder, &reader, &err) == 0);
    for (json_t *entry = NULL; log_reader_next(reader, &entry, &err) > 0; last = entry)
        json_decref(last);
    log_reader_close(reader);
    require(text_equal(json_string_at(last, "event"), "last"));
}

static bool has_no_credentials(const char *text)
{
    AUTO_FREE char *bare = without_credentials(text);

    return text_equal(bare, text);
}

/* What a build is told of the user's settings has no address with a password. */
static void check_settings(Span input)
{
    static const char *const files[] = {".npmrc", ".config/uv/uv.toml", ".netrc",
                                        ".config/pnpm/config.yaml"};
    size_t choice = input_take(&input) % ARRAY_LEN(files);
    const Policy policy = {.home = (char *)fuzz_folder()};
    Plan sketch = {.policy = &policy};
    const Request request = {
        .policy = &policy, .sketch = &sketch, .runner.tool = choice % 3 ? RUNNER_UV : RUNNER_PNPM};
    __attribute__((cleanup(settings_clear))) Settings settings = {0};

    fuzz_write(files[choice], input);
    settings_gather(&request, &settings);
    fuzz_write(files[choice], span_of(""));
    for (size_t i = 0; i < settings.public_env.count; i++)
        require(has_no_credentials(strchr(settings.public_env.items[i], '=')));
    for (size_t i = 0; i < settings.public_npmrc.count; i++)
        require(has_no_credentials(strrchr(settings.public_npmrc.items[i], '=')));
    for (size_t i = 0; i < settings.addresses.count; i++)
        require(has_no_credentials(settings.addresses.items[i]));

    const char *toml = settings.public_uv_toml.of_user ?: "";
    AUTO_TREE Tree copy = {0};
    Error ignored; /* Two keys may differ only in their logins. */

    if (toml_parse(toml, strlen(toml), "", &copy, &ignored) == 0)
        for (size_t i = 0; i < copy.all.count; i++)
            require(has_no_credentials(copy.all.items[i]->text ?: ""));
}

static void check_transcript(Span input)
{
    char *secrets[] = {(char *)"SECRET", NULL};
    __attribute__((cleanup(transcript_clear)))
    Transcript transcript = {.secrets = &(StrList){secrets, 1}};

    transcript_add(&transcript, input.text, input.length / 2);
    transcript_add(&transcript, input.text + input.length / 2, input.length - input.length / 2);
    transcript_finish(&transcript);

    AUTO_FREE char *reason = transcript_reason(&transcript);
    AUTO_JSON json_t *as_utf8 = json_string(reason);

    require(as_utf8 && !strstr(reason, secrets[0]) && !strpbrk(reason, "\r\n\033"));
}

const FuzzPart fuzz_parts[] = {
    {'p', check_program},      {'n', check_process_name},
    {'a', check_mapping_name}, {'g', check_git_file},
    {'m', check_mounts},       {'i', check_init_report},
    {'l', check_log},          {'s', check_settings},
    {'t', check_transcript},   {0},
};
