/* What a package leaves behind: files, manifests and output. */
#include "scratch.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/remove.h"
#include "net/rules.h"
#include "packages/node_modules.h"
#include "packages/transcript.h"
#include "packages/tree.h"

static void write_file(const char *path, const char *text)
{
    AUTO_FREE char *folder = path_parent(path);
    Error err;

    assert_int_equal(dir_ensure_path(folder, 0755, &err), 0);
    scratch_write(path, text);
}

static mode_t mode_of(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 ? status.st_mode & ALLPERMS : 0;
}

static int seal(const StrList *secrets, Error *err)
{
    uint64_t bytes = 0;

    return tree_seal(AT_FDCWD, "tree", secrets, &bytes, err);
}

static void sealing_tames_modes_and_follows_no_link(void **state)
{
    Error err;

    (void)state;
    write_file("tree/locked/program", "text");
    write_file("outside/key", "text");
    assert_int_equal(chmod("outside/key", 0600) | chmod("tree/locked/program", 06777) |
                         chmod("tree/locked", 0) | symlink("../outside/key", "tree/link") |
                         symlink("../outside", "tree/folder") | mkfifo("tree/fifo", 0600),
                     0);
    assert_int_equal(seal(&(StrList){0}, &err), 0);
    assert_int_equal(mode_of("tree/locked/program"), 0755);
    assert_int_equal(mode_of("tree/fifo"), 0);
    assert_int_equal(mode_of("outside/key"), 0600);
}

static void sealing_refuses_credentials_and_depth(void **state)
{
    AUTO_STRLIST StrList secrets = {0};
    AUTO_STRLIST StrList deep = {0};
    Error err;

    (void)state;
    write_file("tree/file", "token=a-long-enough-token");
    strlist_add(&secrets, "token");
    assert_int_equal(seal(&secrets, &err), 0);
    strlist_add(&secrets, "a-long-enough-token");
    assert_int_equal(seal(&secrets, &err), -1);
    assert_contains(err.message, "file holds one of your registry credentials");

    while (deep.count < 200)
        strlist_add(&deep, "tree");

    AUTO_FREE char *path = strlist_join(&deep, "/");

    write_file(path, "");
    assert_int_equal(seal(&(StrList){0}, &err), -1);
    assert_int_equal(err.code, ELOOP);
    assert_int_equal(remove_tree(AT_FDCWD, "tree", &err), 0);
}

static void dependencies_come_first_and_paths_are_no_names(void **state)
{
    AUTO_NODE_PACKAGES NodePackages packages = {0};
    AUTO_STRLIST StrList found = {0};
    Error err;

    write_file("./package.json", "{\"dependencies\": {\"a\": \"1\"}}");
    write_file("node_modules/a/package.json",
               "{\"dependencies\": {\"@s/b\": \"1\", \"..\": \"1\", \"c/lib\": \"1\", \"link\": "
               "\"1\"}, \"optionalDependencies\": {\"c\": \"1\"}}");
    write_file("node_modules/a/node_modules/@s/b/package.json",
               "{\"dependencies\": {\"a\": \"1\"}}");
    write_file("node_modules/c/package.json", "not JSON");
    write_file("node_modules/c/lib/package.json", "{}");
    assert_int_equal(symlink("c", "node_modules/link"), 0);

    assert_int_equal(node_packages_read(*state, &packages, &err), 0);
    for (size_t i = 0; i < packages.count; i++)
        strlist_addf(&found, "%s%s", packages.items[i].name,
                     packages.items[i].is_optional ? "?" : "");

    AUTO_FREE char *order = strlist_join(&found, " ");

    assert_string_equal(order, "@s/b c? a");
}

static void output_loses_credentials_and_control_codes(void **state)
{
    static const char *const pieces[] = {"npm warn old\nnpm error \x1b[2Jsec",
                                         "ret at https://me:", "word@host/x\rend"};
    AUTO_STRLIST StrList secrets = {0};
    __attribute__((cleanup(transcript_clear))) Transcript transcript = {.secrets = &secrets};

    (void)state;
    strlist_add(&secrets, "secret");
    for (size_t i = 0; i < ARRAY_LEN(pieces); i++)
        transcript_add(&transcript, pieces[i], strlen(pieces[i]));
    transcript_finish(&transcript);

    AUTO_FREE char *reason = transcript_reason(&transcript);

    assert_string_equal(reason, "\\x1b[2J*** at https://host/x | end");
    for (int i = 0; i < 10000; i++)
        transcript_add(&transcript, "flood\n", strlen("flood\n"));
    assert_in_range(transcript.lines.count, 1, 200);
}

static void only_a_named_registry_may_be_local(void **state)
{
    __attribute__((cleanup(host_rule_clear))) HostRule rule = {0};
    const NetworkPolicy policy = {.allowed_hosts = {&rule, 1}, .deny_local = true};
    Error err;

    (void)state;
    assert_int_equal(host_rule_parse("10.0.0.7:4873", &rule, &err), 0);
    assert_int_equal(rules_judge_dial(&policy, &(Endpoint){rule.address, 4873}, false).kind,
                     VERDICT_LOCAL);
    rule.may_be_local = true;
    assert_int_equal(rules_judge_dial(&policy, &(Endpoint){rule.address, 4873}, false).kind,
                     VERDICT_ALLOWED);
    assert_int_equal(rules_judge_dial(&policy, &(Endpoint){rule.address, 80}, false).kind,
                     VERDICT_LOCAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(sealing_tames_modes_and_follows_no_link),
        scratch_test(sealing_refuses_credentials_and_depth),
        scratch_test(dependencies_come_first_and_paths_are_no_names),
        cmocka_unit_test(output_loses_credentials_and_control_codes),
        cmocka_unit_test(only_a_named_registry_may_be_local),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
