/* Locks and names work alike in any folder, so these need no cgroups. */
#include "unit.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/sweep.h"
#include "limits/cgroup/folder.h"

static bool exists(const CgroupFolder *folder)
{
    return faccessat(folder->parent_fd, folder->name, F_OK, 0) == 0;
}

static void a_sweep_takes_only_what_dead_runs_left(void **state)
{
    (void)state;
    static const char *const strangers[] = {"mcpcage-x-0123456789abcdef.scope", "mcpcage-mine",
                                            "mcpcage-0123456789abcdef", "x-0123456789abcdef"};
    char parent[] = "/tmp/mcpcage-unit-XXXXXX";
    CgroupFolder *live = NULL;
    CgroupFolder *dead = NULL;
    Error err;

    assert_non_null(mkdtemp(parent));
    assert_int_equal(cgroup_folder_make(parent, "same", &live, &err), 0);
    assert_int_equal(cgroup_folder_make(parent, "same", &dead, &err), 0);
    for (size_t i = 0; i < ARRAY_LEN(strangers); i++)
        assert_int_equal(mkdirat(live->parent_fd, strangers[i], 0700), 0);
    close_fd(&dead->fd);

    cgroup_folder_sweep(parent, "other");
    assert_true(exists(live));
    assert_false(exists(dead));
    for (size_t i = 0; i < ARRAY_LEN(strangers); i++)
        assert_int_equal(unlinkat(live->parent_fd, strangers[i], AT_REMOVEDIR), 0);
    cgroup_folder_remove(live);
    cgroup_folder_free(live);
    cgroup_folder_free(dead);
    assert_int_equal(rmdir(parent), 0);
}

static bool start_many(const char *parent)
{
    for (int i = 0; i < 300; i++) {
        CgroupFolder *folder = NULL;
        Error err;

        cgroup_folder_sweep(parent, "racer");
        if (cgroup_folder_make(parent, "racer", &folder, &err) < 0 || !exists(folder))
            return false;
        cgroup_folder_free(folder);
    }
    return true;
}

static void starts_at_once_never_lose_their_folders(void **state)
{
    (void)state;
    char parent[] = "/tmp/mcpcage-unit-XXXXXX";
    int status = 0;

    assert_non_null(mkdtemp(parent));
    for (int i = 0; i < 3; i++)
        if (fork() == 0)
            _exit(start_many(parent) ? 0 : 1);
    for (int i = 0; i < 3; i++) {
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
    cgroup_folder_sweep(parent, NULL);
    assert_int_equal(rmdir(parent), 0);
}

static void among_many_a_sweep_takes_its_own_and_a_share_of_the_rest(void **state)
{
    (void)state;
    char parent[] = "/tmp/mcpcage-unit-XXXXXX";
    CgroupFolder *dead[1 + 3 * SWEEP_SHARE];
    Error err;

    assert_non_null(mkdtemp(parent));
    for (size_t i = 0; i < ARRAY_LEN(dead); i++) {
        assert_int_equal(cgroup_folder_make(parent, i ? "other" : "own", &dead[i], &err), 0);
        close_fd(&dead[i]->fd);
    }
    for (size_t shares_left = 3; shares_left-- > 0;) {
        size_t left = 0;

        cgroup_folder_sweep(parent, "own");
        assert_false(exists(dead[0]));
        for (size_t i = 0; i < ARRAY_LEN(dead); i++)
            left += exists(dead[i]);
        assert_int_equal(left, shares_left * SWEEP_SHARE);
    }
    for (size_t i = 0; i < ARRAY_LEN(dead); i++)
        cgroup_folder_free(dead[i]);
    assert_int_equal(rmdir(parent), 0);
}

static void a_missing_parent_is_named(void **state)
{
    (void)state;
    CgroupFolder *folder = NULL;
    Error err;

    assert_int_equal(cgroup_folder_make("/no/such/cgroup", "x", &folder, &err), -1);
    assert_contains(err.message, "/no/such/cgroup: No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_takes_only_what_dead_runs_left),
        cmocka_unit_test(starts_at_once_never_lose_their_folders),
        cmocka_unit_test(among_many_a_sweep_takes_its_own_and_a_share_of_the_rest),
        cmocka_unit_test(a_missing_parent_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
