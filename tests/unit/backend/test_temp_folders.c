#include "scratch.h"

#include <sys/wait.h>

#include "backend/temp_folders.h"
#include "base/alloc.h"
#include "base/cleanup.h"

static int make(const char *store, const char *name, TempFolders *ret)
{
    AUTO_FREE char *path = xasprintf("%s/tmp/%s", store, name);
    Error err;

    return temp_folders_make(&(Plan){.scratch = path}, ret, &err);
}

static void a_start_removes_only_what_dead_runs_left(void **state)
{
    TempFolders live = {0};
    TempFolders dead = {0};
    TempFolders next = {0};

    assert_int_equal(make(*state, "live", &live), 0);
    assert_int_equal(make(*state, "dead", &dead), 0);
    scratch_write("tmp/dead/file", "left");
    temp_folders_disown(&dead);

    assert_int_equal(make(*state, "next", &next), 0);
    assert_int_equal(access("tmp/live", F_OK), 0);
    assert_int_equal(access("tmp/dead", F_OK), -1);
    temp_folders_remove(&live);
    temp_folders_remove(&next);
    assert_int_equal(rmdir("tmp"), 0);
}

static bool start_many(const char *store)
{
    for (int i = 0; i < 300; i++) {
        AUTO_FREE char *name = xasprintf("%d-%d", getpid(), i);
        TempFolders temp = {0};

        if (make(store, name, &temp) < 0 || access(temp.path, F_OK) < 0)
            return false;
        temp_folders_remove(&temp);
    }
    return true;
}

static void starts_at_once_never_lose_their_folders(void **state)
{
    const int racers = 4;
    int failures = 0;

    for (int i = 0; i < racers; i++)
        if (fork() == 0)
            _exit(start_many(*state) ? 0 : 1);
    for (int i = 0, status = 0; i < racers; i++) {
        assert_true(wait(&status) > 0);
        failures += status != 0;
    }
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_start_removes_only_what_dead_runs_left),
        scratch_test(starts_at_once_never_lose_their_folders),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
