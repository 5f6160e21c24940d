#include "scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "store/runs.h"

#define LONGEST_NAME "1234567890123456789012345678901234567890123456789012345678901234"

enum {
    PATIENCE_MS = 20000
};

/* Its path is too long for a socket's address. */
static int open_store(void)
{
    assert_int_equal(mkdir(LONGEST_NAME LONGEST_NAME, 0700), 0);
    return open(LONGEST_NAME LONGEST_NAME, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static json_t *give_status(void *context)
{
    (void)context;
    return json_pack("{si}", "pid", getpid());
}

static void leave_loop(void *base)
{
    event_base_loopbreak(base);
}

static pid_t start_run(int store, const char *name)
{
    int ready[2];
    char byte = 0;

    assert_int_equal(pipe(ready), 0);

    pid_t pid = fork();

    if (pid == 0) {
        struct event_base *base = event_base_new();
        RunEntry *entry = NULL;
        RunListing listing = {0};
        int listener = -1;
        Error err;

        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
            runs_enter(store, name, &listing, &listener, &err) < 0 ||
            runs_answer(listener, base, &(RunHandlers){give_status, leave_loop, base}, &entry,
                        &err) < 0 ||
            write(ready[1], "", 1) != 1 || event_base_dispatch(base) < 0)
            _exit(1);
        runs_leave(&listing);
        runs_hang_up(entry);
        _exit(0);
    }
    close_fd(&ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 1);
    close_fd(&ready[0]);
    return pid;
}

static int reap(pid_t pid)
{
    int status = 0;

    assert_int_equal(waitpid(pid, &status, 0), pid);
    return status;
}

static size_t count_entries(int store)
{
    AUTO_STRLIST StrList entries = {0};
    Error err;

    assert_int_equal(dir_list(store, "runs", 100, &entries, &err), 0);
    return entries.count;
}

static void stop_ends_every_copy_and_no_other(void **state)
{
    AUTO_CLOSE int store = open_store();
    pid_t pids[] = {start_run(store, "a"), start_run(store, "a"), start_run(store, LONGEST_NAME)};
    AUTO_JSON json_t *runs = NULL;
    size_t count = 0;
    Error err;

    (void)state;
    assert_int_equal(runs_stop(store, "a", PATIENCE_MS, &count, &err), 0);
    assert_int_equal(count, 2);
    assert_int_equal(runs_list(store, PATIENCE_MS, &runs, &err), 0);
    assert_int_equal(json_array_size(runs), 1);
    assert_int_equal(json_integer_value(json_object_get(json_array_get(runs, 0), "pid")), pids[2]);
    assert_int_equal(runs_stop(store, LONGEST_NAME, PATIENCE_MS, &count, &err), 0);
    assert_int_equal(count_entries(store), 0);
    for (size_t i = 0; i < ARRAY_LEN(pids); i++)
        assert_int_equal(reap(pids[i]), 0);
}

static void the_next_start_sweeps_a_killed_run(void **state)
{
    AUTO_CLOSE int store = open_store();

    (void)state;
    for (int i = 0; i < 3; i++) {
        pid_t pid = start_run(store, "a");

        assert_int_equal(kill(pid, SIGKILL), 0);
        reap(pid);
        assert_int_equal(count_entries(store), 1);
    }
}

static void a_suspended_run_is_reported_and_kept(void **state)
{
    AUTO_CLOSE int store = open_store();
    pid_t pid = start_run(store, "a");
    AUTO_JSON json_t *runs = NULL;
    AUTO_JSON json_t *expected =
        json_pack("[{sssisb}]", "name", "a", "pid", pid, "responding", false);
    size_t count = 0;
    Error err;

    (void)state;
    assert_int_equal(kill(pid, SIGSTOP), 0);
    assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
    assert_int_equal(runs_list(store, 20, &runs, &err), 0);
    assert_true(json_equal(runs, expected));
    assert_int_equal(runs_stop(store, "a", 20, &count, &err), -1);
    assert_int_equal(err.code, ETIMEDOUT);
    assert_int_equal(kill(pid, SIGCONT), 0);
    assert_int_equal(reap(pid), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(stop_ends_every_copy_and_no_other),
        scratch_test(the_next_start_sweeps_a_killed_run),
        scratch_test(a_suspended_run_is_reported_and_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
