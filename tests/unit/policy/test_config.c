/* The config file. */
#include "loading.h"

#include "policy/config.h"

static void assert_reads_alike(const void *bytes, size_t size)
{
    scratch_write_bytes("c.yaml", "we", bytes, size);

    AUTO_POLICY Policy *policy = load("--config c.yaml a");

    assert_string_equal(policy->command, "x");
    assert_true(policy->allow_unsafe);
}

static void files_read_as_people_save_them(void **state)
{
    static const char *const texts[] = {
        "version: 1\nservers:\n  a:\n    command: x\n    allowUnsafe: true\n",
        "\xef\xbb\xbfversion: 1\r\nservers:\r\n  a:\r\n    command: x\r\n    allowUnsafe: TRUE",
        "---\nversion: '1'\nservers: {a: {command: x, allowUnsafe: yes, limits: }}\n---\n",
        "\t{\n\t\"version\":\t1.0,\n\t\"servers\":{\"a\":{\"command\":\"x\",\"allowUnsafe\":1}}\n}"
        "\t\n",
        "version: 1\nx-a: &a {allowUnsafe: on, command: y}\nx-b: &b {allowUnsafe: off}\n"
        "servers: {a: {command: x, <<: [*a, *b]}}",
    };
    char wide[512] = "\xff\xfe";
    size_t length = strlen(texts[0]);

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        assert_reads_alike(texts[i], strlen(texts[i]));
    for (size_t i = 0; i < length; i++)
        wide[2 + 2 * i] = texts[0][i];
    assert_reads_alike(wide, 2 + 2 * length);
    assert_reads_alike(wide + 2, 2 * length);
    wide[1] = '\0';
    assert_reads_alike(wide + 1, 2 * length); /* Shifted by a byte, it is big-endian. */
}

static void json_escapes_are_read(void **state)
{
    scratch_write("c.json", "{\"version\":1,\"servers\":{\"a\":{\"command\":\"x\","
                            "\"args\":[\"\\ud83d\\ude00\\/\\\\ud83d\"]}}}");

    AUTO_POLICY Policy *policy = load("--config c.json a");

    (void)state;
    assert_string_equal(policy->args.items[0], "\xf0\x9f\x98\x80/\\ud83d");
}

static void paths_and_values_expand_but_arguments_do_not(void **state)
{
    assert_int_equal(mkdir("etc", 0700), 0);
    scratch_write("etc/c.yaml", "version: 1\n"
                                "store: ../store\n"
                                "servers:\n"
                                "  a:\n"
                                "    command: bin/x\n"
                                "    args: ['${V}', ~, '', 010, no]\n"
                                "    env: {A: '${V} $${V} $V', B: ~/b, C: , D: ''}\n"
                                "    filesystem.read: [data, {source: '~/${V}', target: /t/}]\n");
    setenv("V", "v", 1);

    AUTO_POLICY Policy *policy = load("--config etc/c.yaml a");
    AUTO_FREE char *args = strlist_join(&policy->args, "|");

    assert_path(policy->store, *state, "/store");
    assert_path(policy->command, *state, "/etc/bin/x");
    assert_string_equal(args, "${V}|~||010|no");
    assert_string_equal(policy->env.items[0].value, "v ${V} $V");
    assert_path(policy->env.items[1].value, *state, "/b");
    assert_null(policy->env.items[2].value);
    assert_string_equal(policy->env.items[3].value, "");
    assert_path(policy->filesystem.read.items[0].source, *state, "/etc/data");
    assert_path(policy->filesystem.read.items[1].source, *state, "/v");
    assert_string_equal(policy->filesystem.read.items[1].target, "/t");
}

static void errors_give_the_place_and_the_mend(void **state)
{
    static const char *const cases[][2] = {
        {"limits: {memroy: 1G}",
         "c.yaml:5:14: unknown key 'limits.memroy' | did you mean 'memory'?"},
        {"memory: 1G", "did you mean 'limits.memory'?"},
        {"network: {allowed_hosts: [a]}", "did you mean 'allowedHosts'?"},
        {"command: y", "c.yaml:5:5: duplicate key 'command', first on line 4"},
        {"limits: {pids: 1}\n    limits.pids: 2", "c.yaml:6:5: limits.pids is set twice"},
        {"limits: {memory: 512}", "c.yaml:5:22: limits.memory: '512' has no unit"},
        {"limits: {memory: }", "limits.memory takes a value"},
        {"network: none", "network takes a map, with the keys mode,"},
        {"network: {isolation: full}", "only partial"},
        {"network: {mode: none, allowedHosts: [a]}", "c.yaml:5:21 sets none"},
        {"network: {allowedHosts: [*.example.com]}", "in quotes"},
        {"args: -y thing", "args takes a list"},
        {"filesystem: {read: [../a]}", "holds '..'"},
        {"filesystem: {read: [~]}", "write \"~\" in quotes"},
        {"filesystem: {read: ['${EMPTY}/etc']}", "the variable EMPTY is empty"},
        {"filesystem: {read: [{source: /a, target: b}]}", "not an absolute path"},
        {"filesystem: {read: [{source: /a, taget: /b}]}", "did you mean 'target'?"},
        {"filesystem: {read: [\"/a\\0b\"]}", "NUL"},
        {"applySandboxing: no\n    isolation: {type: landlock}", "contradicts isolation.type"},
        {"hostname: caf\xe9", "UTF-8"},
        {"\thostname: a", "not tabs"},
        {"hostname: a\n---\nversion: 1", "second document"},
        {"env: {A: 'SECRET${UNSET}'}", "env: A: the variable UNSET is not set"},
        {"env: {A: '${SECRET'}", "'${' is not followed"},
        {"env: {A: *SECRET}", "in quotes"},
        {"env: {A: !SECRET }", "in quotes"},
        {"env: {A: {SECRET}}", "in quotes"},
        {"env: {A=SECRET}", "not a variable's name"},
        {"A=SECRET: 1", "unknown key 'A'"},
    };

    (void)state;
    setenv("EMPTY", "", 1);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        write_entry(cases[i][0]);
        assert_refused("a", cases[i][1]);
    }
    scratch_write("c.yaml", "version: 2\nnews: 1\n");
    assert_refused("-- x", "only version 1");
    scratch_write("c.yaml", "servers: {}\n");
    assert_refused("-- x", "'version' is missing");
    scratch_write("c.yaml", "");
    assert_refused("-- x", "the file is empty");
}

static void hostile_files_are_refused(void **state)
{
    AUTO_FREE char *text = xcalloc(CONFIG_MAX_BYTES + 2, 1);
    char *end = stpcpy(text, "x-0: &0 [a]\n");

    (void)state;
    for (int i = 1; i < 60; i++)
        end += sprintf(end, "x-%d: &%d [*%d, *%d, *%d]\n", i, i, i - 1, i - 1, i - 1);
    scratch_write("c.yaml", text);
    assert_refused("--config c.yaml -- x", "too many values");
    end = stpcpy(text, "version: 1\ndefaults: {seccomp.deny: [&a '");
    for (int i = 0; i < 10000; i++)
        end = stpcpy(end, "a,");
    end = stpcpy(end, "'");
    for (int i = 0; i < 1000; i++)
        end = stpcpy(end, ", *a");
    stpcpy(end, "]}");
    scratch_write("c.yaml", text);
    assert_refused("--config c.yaml -- x", "too many values");
    scratch_write("c.yaml", "%YAML 1.1\n%TAG !a! b\n---\nversion: 1");
    assert_refused("--config c.yaml -- x", "directives are not supported");
    scratch_write("c.yaml", "x-a: &a [*a]");
    assert_refused("--config c.yaml -- x", "within its own anchor");
    memset(text, '[', CONFIG_MAX_BYTES);
    scratch_write("c.yaml", text);
    assert_refused("--config c.yaml -- x", "c.yaml:1:65: the nesting is deeper than 64");
    text[CONFIG_MAX_BYTES] = '[';
    scratch_write("c.yaml", text);
    assert_refused("--config c.yaml -- x", "larger than 4 MiB");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_refused("--config pipe -- x", "not a regular file");
}

static void count_server(void *context, const Policy *policy, Problems *problems)
{
    (void)policy;
    (void)problems;
    ++*(int *)context;
}

static void another_servers_needs_stop_only_check(void **state)
{
    AUTO_PROBLEMS Problems problems = {0};
    int servers = 0;
    Error err;

    (void)state;
    write_entry("hostname: a\n  b: {network: {publish: [80]}}\n  c: {env: {A: '${UNSET}'}}");
    policy_free(load("a"));
    assert_int_equal(policy_check_file(NULL, count_server, &servers, &problems, &err), 0);
    assert_int_equal(servers, 3);
    assert_int_equal(problems.count, 2);
    write_entry("hostname: a\n  b: {limits: {pids: 0}}");
    assert_refused("a", "c.yaml:6:22: limits.pids");
}

static void the_working_folder_never_supplies_the_file(void **state)
{
    AUTO_FREE char *store = NULL;
    Error err;

    assert_int_equal(mkdir("mcpcage", 0700), 0);
    scratch_write("mcpcage/config.yaml", "version: 1\nstore: /s\nservers: {a: {command: x}}");
    setenv("XDG_CONFIG_HOME", ".", 1);
    assert_refused("a", "there is no config file");
    setenv("XDG_CONFIG_HOME", *state, 1);
    policy_free(load("a"));
    assert_int_equal(policy_find_store(NULL, NULL, &store, &err), 0);
    assert_string_equal(store, "/s");
    assert_int_equal(rename("mcpcage/config.yaml", "mcpcage/config.yml"), 0);
    assert_refused("-- x", "config.yml would be ignored");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(files_read_as_people_save_them),
        scratch_test(json_escapes_are_read),
        scratch_test(paths_and_values_expand_but_arguments_do_not),
        scratch_test(errors_give_the_place_and_the_mend),
        scratch_test(hostile_files_are_refused),
        scratch_test(another_servers_needs_stop_only_check),
        scratch_test(the_working_folder_never_supplies_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
