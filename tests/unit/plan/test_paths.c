#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "plan/mounts.h"
#include "plan/sensitive.h"

static int make_root(void **state)
{
    char pattern[] = "/tmp/mcpcage-plan-XXXXXX";

    *state = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    return *state ? chdir(*state) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static int remove_root(void **state)
{
    AUTO_FREE char *root = *state;

    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void make_folder(const char *path)
{
    Error err;

    assert_int_equal(dir_ensure_path(path, 0700, &err), 0);
}

static void resolve_below(const char *root, const Territory *territory, const char *path,
                          Resolved *ret)
{
    AUTO_FREE char *whole = path_join(root, path);
    Error err;

    assert_int_equal(resolve_path(territory, whole, ret, &err), 0);
}

static void dot_dot_follows_the_link_before_it(void **state)
{
    AUTO_RESOLVED Resolved found = {0};

    make_folder("real/deep");
    make_folder("real/beside");
    assert_int_equal(symlink("real/deep", "link"), 0);
    resolve_below(*state, &(Territory){0}, "link/../beside", &found);
    assert_true(found.exists);
    assert_string_equal(path_below(found.real, *state), "real/beside");
    assert_int_equal(found.links.count, 1);
    assert_null(found.planted);
}

static void a_circle_of_links_is_an_error(void **state)
{
    AUTO_FREE char *path = path_join(*state, "a");
    Resolved found;
    Error err;

    assert_int_equal(symlink("b", "a"), 0);
    assert_int_equal(symlink("a", "b"), 0);
    assert_int_equal(resolve_path(&(Territory){0}, path, &found, &err), -1);
    assert_int_equal(err.code, ELOOP);
}

static void a_link_is_judged_by_the_innermost_territory(void **state)
{
    Territory territory = {0};
    AUTO_RESOLVED Resolved within = {0};
    AUTO_RESOLVED Resolved beyond = {0};

    make_folder("work/out/x");
    assert_int_equal(symlink("x", "work/out/near"), 0);
    assert_int_equal(symlink("..", "work/out/far"), 0);
    strlist_take(&territory.writable, path_join(*state, "work"));
    strlist_take(&territory.writable, path_join(*state, "work/out"));
    resolve_below(*state, &territory, "work/out/near", &within);
    resolve_below(*state, &territory, "work/out/far", &beyond);
    strlist_clear(&territory.writable);
    assert_non_null(within.planted);
    assert_null(within.escape);
    assert_non_null(beyond.escape);
}

static void stored_records_keep_their_names(void **state)
{
    AUTO_FREE char *name = territory_record_name("/data");

    (void)state;
    assert_string_equal(name, "writable/2e61291ce2d9239e");
}

static void put(Mounts *mounts, MountKind kind, const char *source, const char *target)
{
    mounts_put(mounts, &(Mount){.kind = kind,
                                .role = ROLE_GRANT,
                                .source = (char *)source,
                                .target = (char *)target});
}

static void the_innermost_mount_decides_what_is_seen(void **state)
{
    __attribute__((cleanup(mounts_clear))) Mounts mounts = {0};

    (void)state;
    put(&mounts, MOUNT_BIND, "/srv/repos", "/repos");
    put(&mounts, MOUNT_MASK, "/srv/repos/private", "/repos/private");
    put(&mounts, MOUNT_BIND, "/data/up", "/data/up");

    AUTO_FREE char *behind = mounts_host_path(&mounts, "/repos/a");

    assert_string_equal(behind, "/srv/repos/a");
    assert_non_null(mounts_showing(&mounts, "/srv/repos/a"));
    assert_false(mounts_show_in_place(&mounts, "/srv/repos/a"));
    assert_null(mounts_showing(&mounts, "/srv/repos/private/key"));
    assert_true(mounts_show_in_place(&mounts, "/data/up/a"));
    assert_false(mounts_show_in_place(&mounts, "/data/uploads"));
}

static void mounts_are_found_after_each_change_to_the_list(void **state)
{
    /* In the order of bytes, "/a-b" and "/a.b" come between "/a" and "/a/b". */
    static const char *const targets[] = {"/b", "/a/b/c", "/a.b", "/a", "/ab", "/a-b", "/a/b"};
    __attribute__((cleanup(mounts_clear))) Mounts mounts = {0};

    (void)state;
    assert_null(mounts_holder(&mounts, "/a/b"));
    for (size_t i = 0; i < ARRAY_LEN(targets); i++)
        put(&mounts, MOUNT_BIND, targets[i], targets[i]);
    for (size_t i = 0; i < ARRAY_LEN(targets); i++)
        assert_ptr_equal(mounts_at(&mounts, targets[i]), &mounts.items[i]);
    assert_null(mounts_at(&mounts, "/a/"));
    assert_null(mounts_holder(&mounts, "/abc/d"));
    assert_string_equal(mounts_holder(&mounts, "/a/b/c")->target, "/a/b");
    assert_string_equal(mounts_holder(&mounts, "/a/b/")->target, "/a");

    put(&mounts, MOUNT_FOLDER, NULL, "/a/b");
    assert_int_equal(mounts.count, ARRAY_LEN(targets));
    assert_string_equal(mounts_holder(&mounts, "/a/b/c")->target, "/a");

    mounts_remove(&mounts, 3);
    assert_null(mounts_holder(&mounts, "/a/b/c"));
    assert_string_equal(mounts_holder(&mounts, "/a-b/c")->target, "/a-b");

    mounts_move(&mounts, mounts_at(&mounts, "/b"), "/");
    assert_null(mounts_at(&mounts, "/b"));
    assert_null(mounts_holder(&mounts, "/"));
    assert_string_equal(mounts_holder(&mounts, "/a")->source, "/b");
}

static bool lists(const StrList *list, const char *root, const char *path)
{
    AUTO_FREE char *whole = path_join(root, path);

    return strlist_has(list, whole);
}

static void the_search_goes_three_folders_down_and_follows_no_link(void **state)
{
    __attribute__((cleanup(sensitive_clear))) Sensitive found = {0};
    AUTO_FREE char *grant = path_join(*state, "grant");

    make_folder("grant/a/b/c/.ssh");
    make_folder("grant/a/b/c/.git/hooks");
    make_folder("grant/a/b/c/d/.ssh");
    make_folder("grant/.vscode/.aws");
    make_folder("elsewhere/.aws");
    assert_int_equal(symlink("../elsewhere", "grant/link"), 0);
    assert_true(sensitive_search(grant, &(StrList){0}, &found));
    assert_true(lists(&found.credentials, grant, "a/b/c/.ssh"));
    assert_true(lists(&found.runnable, grant, "a/b/c/.git/hooks"));
    assert_true(lists(&found.absent, grant, "a/b/c/.git/config"));
    assert_true(lists(&found.credentials, grant, ".vscode/.aws"));
    assert_false(lists(&found.credentials, grant, "a/b/c/d/.ssh"));
    assert_false(lists(&found.credentials, grant, "link/.aws"));
}

static void a_flood_of_folders_is_reported_and_spares_the_top(void **state)
{
    __attribute__((cleanup(sensitive_clear))) Sensitive found = {0};

    make_folder(".git/hooks");
    for (int i = 0; i <= SEARCH_FOLDERS; i++) {
        AUTO_FREE char *name = xasprintf("%d", i);

        make_folder(name);
    }
    assert_false(sensitive_search(*state, &(StrList){0}, &found));
    assert_true(lists(&found.runnable, *state, ".git/hooks"));
}

static void a_grant_with_its_own_search_is_left_to_that(void **state)
{
    __attribute__((cleanup(sensitive_clear))) Sensitive found = {0};
    AUTO_STRLIST StrList apart = {0};

    make_folder("inner/.ssh");
    make_folder("other/.ssh");
    strlist_add(&apart, *state);
    strlist_take(&apart, path_join(*state, "inner"));
    assert_true(sensitive_search(*state, &apart, &found));
    assert_true(lists(&found.credentials, *state, "other/.ssh"));
    assert_false(lists(&found.credentials, *state, "inner/.ssh"));
}

#define in_scratch_folder(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        in_scratch_folder(dot_dot_follows_the_link_before_it),
        in_scratch_folder(a_circle_of_links_is_an_error),
        in_scratch_folder(a_link_is_judged_by_the_innermost_territory),
        cmocka_unit_test(stored_records_keep_their_names),
        cmocka_unit_test(the_innermost_mount_decides_what_is_seen),
        cmocka_unit_test(mounts_are_found_after_each_change_to_the_list),
        in_scratch_folder(the_search_goes_three_folders_down_and_follows_no_link),
        in_scratch_folder(a_flood_of_folders_is_reported_and_spares_the_top),
        in_scratch_folder(a_grant_with_its_own_search_is_left_to_that),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
