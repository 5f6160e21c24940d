#include "unit.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/steward.h"

static int set_open_files(rlim_t count)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) < 0)
        return -1;
    files.rlim_cur = count;
    return setrlimit(RLIMIT_NOFILE, &files);
}

/* Hands back the descriptor that it was given. */
static int echo(void *context, void *data, int *fd, Error *err)
{
    (void)context, (void)data, (void)fd, (void)err;
    return 0;
}

static int limit(void *context, void *data, int *fd, Error *err)
{
    (void)context, (void)fd;
    return set_open_files(*(rlim_t *)data) < 0 ? error_errno(err, "cannot set the limit") : 0;
}

static const Errand ECHO_FD = {echo, 0};
static const Errand LIMIT = {limit, sizeof(rlim_t)};

static int stay_unconfined(Error *err)
{
    (void)err;
    return 0;
}

static int start(void **state)
{
    Steward *steward = *state = steward_new();

    steward_enlist(steward, &ECHO_FD, NULL);
    steward_enlist(steward, &LIMIT, NULL);
    return steward_start(steward, stay_unconfined, &(Error){0});
}

static int end(void **state)
{
    steward_free(*state);
    return 0;
}

static void assert_echoes(Steward *steward)
{
    AUTO_CLOSE int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);

    assert_int_equal(steward_ask(steward, &ECHO_FD, NULL, NULL, &fd, &(Error){0}), 0);
    assert_true(fd >= 0);
}

static void a_caller_without_descriptors_keeps_its_steward(void **state)
{
    int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    Error err = {0};

    assert_int_equal(set_open_files(1), 0);

    int result = steward_ask(*state, &ECHO_FD, NULL, NULL, &fd, &err);

    assert_int_equal(set_open_files(64), 0);
    assert_int_equal(result, -1);
    assert_int_equal(err.code, EMFILE);
    assert_echoes(*state);
}

static void a_steward_without_descriptors_goes_on(void **state)
{
    int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    Error err = {0};

    assert_int_equal(steward_ask(*state, &LIMIT, NULL, &(rlim_t){1}, NULL, &err), 0);
    assert_int_equal(steward_ask(*state, &ECHO_FD, NULL, NULL, &fd, &err), -1);
    assert_int_equal(err.code, EMFILE);
    assert_int_equal(steward_ask(*state, &LIMIT, NULL, &(rlim_t){64}, NULL, &err), 0);
    assert_echoes(*state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_caller_without_descriptors_keeps_its_steward, start, end),
        cmocka_unit_test_setup_teardown(a_steward_without_descriptors_goes_on, start, end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
