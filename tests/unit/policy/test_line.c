/* `docker run` lines, and images in the policy. */
#include "unit.h"

#include "loading.h"

#define RUN "-- docker run -i --rm "

static void the_usual_line_becomes_a_container(void **state)
{
    AUTO_POLICY Policy *policy =
        load(RUN "-e TOKEN -eA=b --env=C=d registry.example/x/github:1.2 stdio -v");
    const EnvRules *env = &policy->env;

    (void)state;
    assert_int_equal(policy->isolation.type, ISOLATION_CONTAINER);
    assert_int_equal(policy->isolation.engine, ENGINE_DOCKER);
    assert_string_equal(policy->isolation.image, "registry.example/x/github:1.2");
    assert_null(policy->command);
    assert_int_equal(policy->args.count, 2);
    assert_string_equal(policy->args.items[1], "-v");
    assert_int_equal(env->count, 3);
    assert_null(env->items[0].value);
    assert_string_equal(env->items[0].origin, "docker run -e");
    assert_string_equal(env->items[1].value, "b");
    assert_string_equal(env->items[2].name, "C");
    assert_int_equal(policy->timeouts.startup_ms, 30000);
}

static void a_name_outlasts_tags_and_secrets(void **state)
{
    AUTO_POLICY Policy *first = load(RUN "-e T=1 host:5000/x/github:1.2");
    AUTO_POLICY Policy *second = load("-- podman container run -e T=2 host:5000/x/github@sha256:1");
    AUTO_POLICY Policy *other = load(RUN "host:5000/y/github");
    AUTO_POLICY Policy *named = load(RUN "--name notes image");

    (void)state;
    assert_string_equal(first->name, "github-360cee02");
    assert_string_equal(second->name, first->name);
    assert_string_not_equal(other->name, first->name);
    assert_true(text_starts_with(named->name, "notes-"));
}

static void limits_and_settings_are_mapped(void **state)
{
    AUTO_POLICY Policy *policy =
        load(RUN "-itm=1g --memory-swap 1536m --cpus 2 --pids-limit -1 --ulimit nofile=64:128 "
                 "-w /app -u 7:8 --entrypoint sh --init --pull=never --platform linux/arm64 "
                 "--cap-drop ALL --read-only --security-opt no-new-privileges --network=none "
                 "--tmpfs /tmp:size=1048576 --privileged=false image -c x");

    (void)state;
    assert_int_equal(policy->limits.memory, 1 << 30);
    assert_int_equal(policy->limits.swap, 512 << 20);
    assert_int_equal(policy->limits.millicpus, 2000);
    assert_int_equal(policy->limits.pids, UNLIMITED);
    assert_int_equal(policy->limits.open_files, 128);
    assert_int_equal(policy->filesystem.tmp_size, 1 << 20);
    assert_string_equal(policy->cwd, "/app");
    assert_int_equal(policy->user.gid, 8);
    assert_string_equal(policy->command, "sh");
    assert_int_equal(policy->isolation.pull, PULL_NEVER);
    assert_int_equal(policy->network.mode, NETWORK_NONE);
    assert_null(policy->isolation.line.shares[SHARE_DEVICES]);
    assert_string_equal(policy_origin(policy, "limits.memory"), "docker run -m");
}

static void mounts_become_grants_and_volumes(void **state)
{
    AUTO_POLICY Policy *policy =
        load(RUN "-v /a:/b:ro,Z -v notes:/data -v /cache --mount "
                 "type=bind,\"src=/c,d:\"\"e\",dst=/f --mount source=v,target=/g,readonly image");
    const FilesystemPolicy *files = &policy->filesystem;
    const Volume *volumes = policy->isolation.line.volumes.items;

    (void)state;
    assert_string_equal(files->read.items[0].target, "/b");
    assert_string_equal(files->write.items[0].source, "/c,d:\"e");
    assert_int_equal(policy->isolation.line.volumes.count, 3);
    assert_string_equal(volumes[0].name, "notes");
    assert_null(volumes[1].name);
    assert_true(volumes[2].is_read_only);
}

static void ports_are_published_on_loopback(void **state)
{
    AUTO_POLICY Policy *policy = load(RUN "-p 0.0.0.0:8080:80/tcp -p 9000 image");

    (void)state;
    assert_int_equal(policy->network.publish.items[0], 8080);
    assert_int_equal(policy->network.publish.items[1], 9000);
    assert_int_equal(policy->isolation.line.ports.items[0].inside, 80);
    assert_contains(policy->warnings.items[0], "127.0.0.1 only");
}

static void our_own_options_beat_the_line(void **state)
{
    AUTO_POLICY Policy *flags = load("--memory 64M --net none " RUN "-m 1g --network bridge image");

    (void)state;
    assert_int_equal(flags->limits.memory, 64 << 20);
    assert_int_equal(flags->network.mode, NETWORK_NONE);

    scratch_write("c.yaml", "version: 1\ndefaults: {limits: {cpus: 3}, network: {mode: none}}\n"
                            "servers:\n  a:\n    command: docker\n    limits: {memory: 64M}\n"
                            "    args: [run, -m, 1g, --cpus, '2', --net, bridge, x/y]\n"
                            "  b: {isolation: {image: x/y}}\n");

    AUTO_POLICY Policy *entry = load("--config c.yaml a");
    AUTO_POLICY Policy *image = load("--config c.yaml b");

    assert_int_equal(entry->limits.memory, 64 << 20);
    assert_int_equal(entry->limits.millicpus, 2000);
    assert_int_equal(entry->network.mode, NETWORK_NONE);
    assert_int_equal(image->isolation.type, ISOLATION_CONTAINER);
    assert_string_equal(image->isolation.image, "x/y");
}

static void a_client_with_a_way_to_its_engine_stays_a_command(void **state)
{
    static const char *const lines[] = {
        "--allow-unsafe --socket /x/docker.sock " RUN "--gpus all image",
        "--allow-unsafe --read / " RUN "image",
        "--allow-unsafe --write /var/run " RUN "image",
        "--env DOCKER_HOST " RUN "image",
        "--env-file engine.env " RUN "image",
        "--isolation bubblewrap " RUN "image",
        "-- docker --context x run image",
        "-- docker mcp gateway run",
    };

    (void)state;
    scratch_write("engine.env", "DOCKER_HOST=x\n");
    for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
        AUTO_POLICY Policy *policy = load(lines[i]);

        assert_int_equal(policy->isolation.type, ISOLATION_BUBBLEWRAP);
        assert_string_equal(policy->command, "docker");
    }

    AUTO_POLICY Policy *other = load("--allow-unsafe --socket /x/postgres " RUN "image");

    assert_int_equal(other->isolation.type, ISOLATION_CONTAINER);
}

static void values_leave_the_arguments(void **state)
{
    AUTO_STRLIST StrList argv = {0};
    AUTO_POLICY Policy *policy = NULL;
    Error err;

    (void)state;
    strlist_split(&argv, RUN "-e A=SECRET -ie B=SECRET -eC=SECRET --env=D=SECRET image", " ");
    assert_int_equal(policy_load((int)argv.count, argv.items, &policy, &err), 0);
    for (size_t i = 0; i < argv.count; i++)
        assert_null(strstr(argv.items[i], "SECRET"));
    for (size_t i = 0; i < 4; i++)
        assert_string_equal(policy->env.items[i].value, "SECRET");
}

static void bad_lines_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {RUN "--volum=SECRET image", "did you mean '--volume'"},
        {RUN "--sysctl=SECRET image", "does not know the option '--sysctl'"},
        {RUN "-iXSECRET image", "the option '-X'"},
        {RUN "- image", "has a character"},
        {RUN "-e A=SECRET", "names no image"},
        {RUN "-e", "docker run -e needs a value"},
        {RUN "-e TOKEN SECRET! image", "isolation.image has a character"},
        {RUN "-d image", "by stdio"},
        {RUN "--cap-add SYS_ADMIN image", "only NET_BIND_SERVICE"},
        {RUN "--security-opt seccomp=unconfined image", "--seccomp-allow"},
        {RUN "--pid container:x image", "neither host nor private"},
        {RUN "-v /a:b image", "absolute path"},
        {RUN "-v /a:/b:shared image", "'shared'"},
        {RUN "-v a/b:/b image", "neither a path nor a volume's name"},
        {RUN "--mount type=bind,dst=/b image", "needs a source"},
        {RUN "--mount \"dst=/b image", "a quote must enclose"},
        {RUN "--mount dst=/b,volume-opt=device=/ image", "'volume-opt'"},
        {RUN "-p 53:53/udp image", "single TCP ports"},
        {RUN "--memory-swap 1g image", "needs a --memory"},
        {"--net none " RUN "--network host image", "needs the network mode full"},
        {"--net none " RUN "-p 8080:80 image", "-p 80:80"},
        {"--image=-x", "isolation.image has a character"},
        {"--isolation landlock --image x", "needs the isolation type container"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_usual_line_becomes_a_container),
        scratch_test(a_name_outlasts_tags_and_secrets),
        scratch_test(limits_and_settings_are_mapped),
        scratch_test(mounts_become_grants_and_volumes),
        scratch_test(ports_are_published_on_loopback),
        scratch_test(our_own_options_beat_the_line),
        scratch_test(a_client_with_a_way_to_its_engine_stays_a_command),
        scratch_test(values_leave_the_arguments),
        scratch_test(bad_lines_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
