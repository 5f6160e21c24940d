#include "unit.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "limits/watchdog/stillness.h"

enum {
    LOOKS_MAX = 20000,
    UNTIL_US = 1000
};

/* A process that sleeps, but for a second thread that answers each byte on `channel`. */
typedef struct {
    int channel;
    SandboxView view;
    ProcessTree tree;
    Census census;
    StillnessWatch watch;
    Stillness stillness;
} Sleeper;

static _Noreturn void sleep_until_hangup(int channel)
{
    _exit(poll(&(struct pollfd){.fd = channel}, 1, -1) < 0);
}

static void *answer(void *context)
{
    int channel = *(int *)context;
    char order = 0;

    while (read(channel, &order, 1) == 1) {
        if (order == 'f' && fork() == 0)
            sleep_until_hangup(channel);
        if (write(channel, &order, 1) != 1)
            break;
    }
    return NULL;
}

static void ask(const Sleeper *sleeper, char order)
{
    assert_int_equal(write(sleeper->channel, &order, 1), 1);
    assert_int_equal(read(sleeper->channel, &order, 1), 1);
}

static bool holds(const Sleeper *sleeper)
{
    return stillness_holds(&sleeper->stillness, 0);
}

static void look(Sleeper *sleeper)
{
    Census census;

    stillness_before_census(&sleeper->watch);
    assert_true(census_take(&sleeper->view, &sleeper->tree, &sleeper->census, &census));
    sleeper->stillness =
        stillness_after_census(&sleeper->watch, &sleeper->view, &sleeper->census, &census);
    sleeper->stillness.until_us = UNTIL_US;
    census_clear(&sleeper->census);
    sleeper->census = census;
}

/* Looks until `expected` is what holds, or with `looks` false, only waits for that. */
static void await(Sleeper *sleeper, bool expected, bool looks)
{
    for (int tries = 0; holds(sleeper) != expected; tries++) {
        assert_true(tries < LOOKS_MAX);
        assert_int_equal(usleep(1000), 0);
        if (looks)
            look(sleeper);
    }
}

static int start_sleeper(void **state)
{
    static int ends[2];
    pthread_t thread;

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);

    pid_t pid = fork();

    if (pid == 0) {
        if (close(ends[0]) < 0 || pthread_create(&thread, NULL, answer, &ends[1]) != 0)
            _exit(1);
        sleep_until_hangup(ends[1]);
    }
    assert_true(pid > 0);
    assert_int_equal(close(ends[1]), 0);

    Sleeper *sleeper = *state = xcalloc(1, sizeof *sleeper);

    sleeper->channel = ends[0];
    sleeper->view = (SandboxView){.proc_fd = open("/proc", O_PATH | O_CLOEXEC),
                                  .init_io_fd = -1,
                                  .init_pid = pid,
                                  .shares_proc = true};
    ask(sleeper, '.');
    return 0;
}

static int end_sleeper(void **state)
{
    Sleeper *sleeper = *state;
    bool has_ended = close(sleeper->channel) == 0 && close(sleeper->view.proc_fd) == 0 &&
                     waitpid(sleeper->view.init_pid, NULL, 0) > 0;

    census_clear(&sleeper->census);
    process_tree_clear(&sleeper->tree);
    free(sleeper);
    return has_ended ? 0 : -1;
}

static Sleeper *once_still(void **state)
{
    if (has_tickless_cores())
        skip(); /* Stillness is not used there. */
    await(*state, true, true);
    return *state;
}

static void the_briefest_work_of_any_thread_ends_it(void **state)
{
    Sleeper *sleeper = once_still(state);

    ask(sleeper, '.');
    await(sleeper, false, false);
    look(sleeper);
    assert_false(holds(sleeper));
    await(sleeper, true, true);
}

static void a_new_process_is_watched_too(void **state)
{
    Sleeper *sleeper = once_still(state);

    assert_int_equal(sleeper->stillness.ids[1], 0);
    ask(sleeper, 'f');
    await(sleeper, false, false);
    await(sleeper, true, true);
    assert_true(sleeper->stillness.ids[1] != 0);
}

static void a_larger_tree_is_never_taken_for_still(void **state)
{
    Sleeper *sleeper = once_still(state);

    for (int i = 0; i < STILL_PROCESSES_MAX; i++)
        ask(sleeper, 'f');
    for (int i = 0; i < 20; i++) {
        look(sleeper);
        assert_false(holds(sleeper));
    }
}

static void it_lasts_only_until_a_census_is_due(void **state)
{
    assert_false(stillness_holds(&once_still(state)->stillness, UNTIL_US));
}

#define WITH_SLEEPER(test) cmocka_unit_test_setup_teardown(test, start_sleeper, end_sleeper)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SLEEPER(the_briefest_work_of_any_thread_ends_it),
        WITH_SLEEPER(a_new_process_is_watched_too),
        WITH_SLEEPER(a_larger_tree_is_never_taken_for_still),
        WITH_SLEEPER(it_lasts_only_until_a_census_is_due),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
