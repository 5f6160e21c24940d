/* Flags, variables, and how the levels combine. */
#include "loading.h"

#include "base/path.h"

#define MIB (UINT64_C(1) << 20)

static void defaults_are_as_documented(void **state)
{
    AUTO_POLICY Policy *policy = load("-- x --memory ${HOME}");
    const LimitsPolicy *limits = &policy->limits;

    assert_string_equal(policy->command, "x");
    assert_int_equal(policy->args.count, 2);
    assert_string_equal(policy->args.items[1], "${HOME}");
    assert_int_equal(limits->millicpus, 500);
    assert_int_equal(limits->memory, 512 * MIB);
    assert_int_equal(limits->io_read, 10 * MIB);
    assert_int_equal(limits->io_write, 5 * MIB);
    assert_int_equal(limits->pids, 512);
    assert_int_equal(limits->open_files, 1024);
    assert_int_equal(limits->nice, 10);
    assert_int_equal(policy->timeouts.startup_ms, 10000);
    assert_int_equal(policy->timeouts.request_ms, 300000);
    assert_int_equal(policy->timeouts.lifetime_ms, UNLIMITED);
    assert_int_equal(policy->network.mode, NETWORK_FULL);
    assert_true(policy->network.deny_local);
    assert_int_equal(policy->warnings.count, 0);
    assert_path(policy->store, *state, "/.local/share/mcpcage");
}

static void assert_lifetime(const char *line, uint64_t ms, const char *origin)
{
    AUTO_POLICY Policy *policy = load(line);

    assert_int_equal(policy->timeouts.lifetime_ms, ms);
    assert_string_equal(policy_origin(policy, "timeouts.lifetime"), origin);
}

static void each_level_beats_those_below(void **state)
{
    (void)state;
    assert_lifetime("-- x", UNLIMITED, "default");
    assert_lifetime("--profile strict -- x", 300000, "profile strict");
    scratch_write("c.yaml", "version: 1\n"
                            "defaults: {timeouts: {lifetime: 1s}}\n"
                            "servers: {a: {command: x, timeouts: {lifetime: 3s}}}\n");
    setenv("MCPCAGE_CONFIG", "c.yaml", 1);
    assert_lifetime("--profile strict -- x", 1000, "c.yaml:2:33");
    setenv("MCP_PROCESS_TIMEOUT_MS", "2000", 1);
    assert_lifetime("--name other -- x", 2000, "MCP_PROCESS_TIMEOUT_MS");
    assert_lifetime("a", 3000, "c.yaml:3:48");
    assert_lifetime("--name a -- y", 3000, "c.yaml:3:48");
    assert_lifetime("a --timeout=unlimited", UNLIMITED, "--timeout");
}

static void lists_add_up_or_replace(void **state)
{
    write_entry("args: [old]\n"
                "    filesystem: {read: [/a]}\n"
                "    network: {allowedHosts: [a.example], allowedPorts: [1]}");

    AUTO_POLICY Policy *policy =
        load("--name a --read /b --allow-host b.example,c.example --allow-port 2,3,2 -- y");

    (void)state;
    assert_int_equal(policy->args.count, 0);
    assert_int_equal(policy->filesystem.read.count, 2);
    assert_int_equal(policy->network.allowed_hosts.count, 3);
    assert_int_equal(policy->network.allowed_ports.count, 2);
    assert_int_equal(policy->network.allowed_ports.items[0], 2);
}

static void no_rule_that_restricts_leaves_more_open(void **state)
{
    static const char *const empty_lists[] = {
        "network: {allowedHosts: []}\n    tools: {allow: []}",
        "network:\n      allowedHosts:\n      # - a.example\n    tools:\n      allow:",
    };
    AUTO_POLICY Policy *denying = load("--profile strict --deny-host a.example -- x");

    (void)state;
    assert_int_equal(denying->network.mode, NETWORK_NONE);
    for (size_t i = 0; i < ARRAY_LEN(empty_lists); i++) {
        write_entry(empty_lists[i]);

        AUTO_POLICY Policy *policy = load("a");
        AUTO_POLICY Policy *closed = load("--profile strict a");

        assert_int_equal(policy->network.mode, NETWORK_PARTIAL);
        assert_int_equal(policy->network.allowed_hosts.count, 0);
        assert_true(policy->tools.allows_only_some);
        assert_int_equal(policy->warnings.count, 2);
        assert_non_null(strstr(policy->warnings.items[0], "so no tool is allowed"));
        assert_non_null(strstr(policy->warnings.items[1], "so no host is allowed"));
        assert_int_equal(closed->network.mode, NETWORK_NONE);
    }
    write_entry("network: {mode: full, allowedHosts: []}");

    AUTO_POLICY Policy *open = load("a");

    assert_int_equal(open->network.mode, NETWORK_FULL);
}

static void host_rules_settle_the_mode(void **state)
{
    AUTO_POLICY Policy *inferred = load("--profile strict --allow-host a.example -- x");

    (void)state;
    assert_int_equal(inferred->network.mode, NETWORK_PARTIAL);
    assert_refused("--net full --allow-host a.example -- x", "--net sets full");
    assert_refused("--net none --deny-host a.example -- x", "--net sets none");
    write_entry("network: {allowedHosts: ['*'], deniedHosts: [a.example]}");

    AUTO_POLICY Policy *opened = load("--net full a");

    assert_int_equal(opened->network.mode, NETWORK_FULL);
    assert_int_equal(opened->warnings.count, 2);
    assert_contains(opened->warnings.items[0], "network.allowedHosts (c.yaml:5:30) has no effect");
    assert_contains(opened->warnings.items[1], "network.deniedHosts (c.yaml:5:50) has no effect");
    setenv("MCP_ENABLE_NETWORK_ISOLATION", "TRUE", 1);

    AUTO_POLICY Policy *isolated = load("-- x");

    assert_int_equal(isolated->network.mode, NETWORK_NONE);
}

static void paths_of_flags_start_at_the_working_folder(void **state)
{
    AUTO_POLICY Policy *policy = load("--read ./a..b// --read ../c --read ~/d --read=--e -- x");
    const PathRule *read = policy->filesystem.read.items;
    AUTO_FREE char *parent = path_parent(*state);

    assert_path(read[0].source, *state, "/a..b");
    assert_path(read[1].source, parent, "/c");
    assert_path(read[2].source, *state, "/d");
    assert_path(read[3].source, *state, "/--e");
}

static void wrong_flags_name_the_cause(void **state)
{
    static const char *const cases[][2] = {
        {"", "no command was given"},
        {"--", "no command follows"},
        {"npx -y thing", "needs '--' before it"},
        {"./server", "put '--' before it"},
        {"--read /a /b -- x", "unexpected argument '/b'"},
        {"nobody", "there is no config file"},
        {"--memroy 1G -- x", "did you mean '--memory'?"},
        {"--read -- x", "--read needs a value"},
        {"--read= -- x", "--read: the path is empty"},
        {"--read /a/../b -- x", "holds '..'"},
        {"--read a/../b -- x", "holds '..'"},
        {"--hide $HOME/.ssh -- x", "nothing expands"},
        {"--hide ~root/.ssh -- x", "only ~ and ~/"},
        {"--name ../a -- x", "not a server name"},
        {"--net nome -- x", "did you mean 'none'?"},
        {"--memory 0 -- x", "--memory: a limit of zero"},
        {"--pids -1 -- x", "--pids: '-1' is not a whole number"},
        {"--cpus 0.001 -- x", "the least is 0.01"},
        {"--nice -5 -- x", "from 0 to 19"},
        {"--user nobody -- x", "UID:GID"},
        {"--user 4294967295 -- x", "UID:GID"},
        {"--hostname a/b -- x", "not a host name"},
        {"--cap-add SYS_ADMIN -- x", "only NET_BIND_SERVICE"},
        {"--cap-add NET_BIND_SERVICE -- x", "needs the network mode none or partial"},
        {"--publish 8080 -- x", "needs the network mode none or partial"},
        {"--memory-reservation 1G -- x", "is above limits.memory, 512M (default)"},
        {"--isolation firejial -- x", "did you mean 'firejail'?"},
        {"--fallback firejail,landlok -- x", "did you mean 'landlock'?"},
        {"--fallback none,landlock -- x", "nothing can follow it"},
        {"--env sk-SECRET -- x", "not a variable's name"},
        {"--env TOKEN SECRET -- x", "stray argument"},
        {"--env TOKEN SECRET", "names no server"},
        {"--env=TOKEN SECRET/+", "names no server"},
        {"--env TOKEN SECRET node x.js", "stray argument"},
        {"--memroy 1G --nmae a -- x", "unknown option '--memroy'"},
        {"--evn=A=SECRET -- x", "did you mean '--env'?"},
        {"-eA=SECRET -- x", "unknown option"},
        {"A=SECRET -- x", "unexpected argument 'A'"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void wrong_variables_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"MCP_MEMORY_MAX_MB", "99999999999999999999"},
        {"MCP_CPU_CORES_MAX", "half"},
        {"MCP_PROCESS_TIMEOUT_MS", "0"},
        {"MCP_ENABLE_NETWORK_ISOLATION", "maybe"},
        {"MCP_ISOLATION_TYPE", "nome"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        setenv(cases[i][0], cases[i][1], 1);
        assert_refused("-- x", cases[i][0]);
        setenv(cases[i][0], "", 1);
    }
    setenv("MCP_ISOLATION_TYPE", "firejail", 1);
    policy_free(load("--isolation bubblewrap --fallback none --fuse=false -- x"));
}

static void debug_turns_on_verbose(void **state)
{
    static const char *const lists[] = {"other",   "mcp:sandbox", "mcp:client",
                                        "a,mcp:*", "*,-mcp:*",    "*"};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        setenv("DEBUG", lists[i], 1);

        AUTO_POLICY Policy *policy = load("-- x");

        assert_int_equal(policy->verbose, i % 2);
    }
}

static void values_of_variables_leave_the_arguments_and_the_description(void **state)
{
    AUTO_STRLIST StrList argv = {0};
    AUTO_POLICY Policy *policy = NULL;
    Error err;

    (void)state;
    strlist_split(&argv, "--env A=SECRET --env=B=SECRET=2 --env-file /f --env C -- x --env D=kept",
                  " ");
    assert_int_equal(policy_load((int)argv.count, argv.items, &policy, &err), 0);
    assert_memory_equal(argv.items[1], "A=\0\0\0\0\0\0", 8);
    assert_string_equal(argv.items[2], "--env=B=");
    assert_string_equal(argv.items[argv.count - 1], "D=kept");
    assert_string_equal(policy->env.items[0].file, "/f");
    assert_string_equal(policy->env.items[2].value, "SECRET=2");
    assert_null(policy->env.items[3].value);

    AUTO_JSON json_t *description = policy_describe(policy);
    AUTO_FREE char *text = json_line(description);

    assert_contains(text, "\"text\":\"A, B, C\"");
    assert_contains(
        text,
        "{\"key\":\"limits.memory\",\"value\":536870912,\"text\":\"512M\",\"origin\":\"default\"}");
    assert_null(strstr(text, "SECRET"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(defaults_are_as_documented),
        scratch_test(each_level_beats_those_below),
        scratch_test(lists_add_up_or_replace),
        scratch_test(host_rules_settle_the_mode),
        scratch_test(no_rule_that_restricts_leaves_more_open),
        scratch_test(paths_of_flags_start_at_the_working_folder),
        scratch_test(wrong_flags_name_the_cause),
        scratch_test(wrong_variables_are_named),
        scratch_test(debug_turns_on_verbose),
        scratch_test(values_of_variables_leave_the_arguments_and_the_description),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
