#include "unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "limits/limit.h"
#include "limits/watchdog/memory_gauge.h"

enum {
    MIB = 1 << 20,
    SECOND_US = 1000000
};

/* A tree of any size, in which every process shows this one's /proc files. */
static Census crowd(size_t count, Process each)
{
    Census census = {.items = xcalloc(count, sizeof(Process)), .count = count};

    each.live_thread = getpid();
    each.page_tables = 1;
    for (size_t i = 0; i < count; i++) {
        census.items[i] = each;
        census.items[i].pid = (pid_t)i + 2;
    }
    return census;
}

static SandboxView view_of(int proc_fd)
{
    assert_true(proc_fd >= 0);
    return (SandboxView){.proc_fd = proc_fd, .tmp_fd = -1, .shm_fd = -1, .sysv_shm_fd = -1};
}

static void many_descriptors_are_searched_over_several_calls(void **state)
{
    (void)state;
    AUTO_CLOSE int proc_fd = open("/proc", O_RDONLY | O_DIRECTORY);
    AUTO_CLOSE int memfd = memfd_create("held", 0);
    const SandboxView view = view_of(proc_fd);
    Census census = crowd(4000, (Process){0});
    SharedMemory shared = {0};
    struct stat status;
    int calls = 0;

    assert_int_equal(fallocate(memfd, 0, 0, MIB), 0);
    assert_int_equal(fstat(memfd, &status), 0);
    do
        shared_memory_count(&shared, &view, &census, &(HostPids){0});
    while (++calls < 100 && shared.resume_at);
    assert_in_range(calls, 2, 99);
    assert_int_equal(shared.bytes, status.st_blocks * 512);

    shared_memory_count(&shared, &view, &census, &(HostPids){0});
    assert_int_not_equal(shared.resume_at, 0);
    assert_int_equal(shared.bytes, status.st_blocks * 512);
    shared_memory_clear(&shared);
    census_clear(&census);
}

/* Each of `count` processes had 1M, of which 1K was its share. `status` is what it has later. */
static uint64_t resident_of_sharers(size_t count, const char *status, const char *smaps)
{
    char folder[] = "/tmp/gauge-XXXXXX";

    assert_non_null(mkdtemp(folder));

    AUTO_CLOSE int proc_fd = open(folder, O_RDONLY | O_DIRECTORY);
    const SandboxView view = view_of(proc_fd);
    const char *const files[][2] = {
        {"smaps_rollup", "Pss_Anon: 1 kB\n"}, {"status", status}, {"smaps", smaps}};
    Census census =
        crowd(count,
              (Process){.parent = INIT_PID, .never_executed = true, .anonymous = MIB, .shared = 1});
    MemoryGauge gauge = {0};
    AUTO_FREE char *link = xasprintf("%d", getpid());

    assert_int_equal(symlinkat(".", proc_fd, link), 0);
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        AUTO_CLOSE int fd = openat(proc_fd, files[i][0], O_WRONLY | O_CREAT, 0600);

        assert_true(dprintf(fd, "%s", files[i][1]) > 0);
    }
    memory_gauge_update(&gauge, &view, &census, &(Spending){.arrivals = count}, UNLIMITED,
                        SECOND_US);

    uint64_t resident = gauge.use.resident;

    memory_gauge_clear(&gauge);
    census_clear(&census);
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        assert_int_equal(unlinkat(proc_fd, files[i][0], 0), 0);
    assert_int_equal(unlinkat(proc_fd, link, 0), 0);
    assert_int_equal(rmdir(folder), 0);
    return resident;
}

static void what_is_let_go_during_a_walk_is_not_counted(void **state)
{
    (void)state;
    assert_int_equal(resident_of_sharers(2048, "RssAnon: 1024 kB\n", "\n") / MIB, 2);
    assert_int_equal(resident_of_sharers(2048, "State: Z\n", "\n") / MIB, 1);
}

static void a_tree_too_slow_to_walk_is_taken_to_share_nothing(void **state)
{
    (void)state;
    static char endless[1 << 16];

    memset(endless, '\n', sizeof endless - 1);
    assert_true(resident_of_sharers(8192, "RssAnon: 1024 kB\n", endless) / MIB > 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_descriptors_are_searched_over_several_calls),
        cmocka_unit_test(what_is_let_go_during_a_walk_is_not_counted),
        cmocka_unit_test(a_tree_too_slow_to_walk_is_taken_to_share_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
