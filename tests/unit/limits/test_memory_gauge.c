#include "unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "limits/watchdog/memory_gauge.h"

enum {
    MEMFD_BYTES = 1 << 20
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

    assert_int_equal(fallocate(memfd, 0, 0, MEMFD_BYTES), 0);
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

static uint64_t resident_of_sharers(size_t count, uint64_t shared)
{
    AUTO_CLOSE int proc_fd = open("/proc", O_RDONLY | O_DIRECTORY);
    const SandboxView view = view_of(proc_fd);
    Census census = crowd(count, (Process){.shared = shared});
    MemoryGauge gauge = {0};

    memory_gauge_update(&gauge, &view, &census, &(Spending){.arrivals = count}, 1, 1);

    uint64_t resident = gauge.use.resident;

    memory_gauge_clear(&gauge);
    census_clear(&census);
    return resident;
}

static void a_tree_too_slow_to_walk_is_taken_to_share_nothing(void **state)
{
    (void)state;
    const uint64_t claimed = UINT64_C(1) << 44; /* A walk finds none of it. */

    assert_true(resident_of_sharers(2, claimed) < claimed);
    assert_true(resident_of_sharers(50000, claimed) > claimed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_descriptors_are_searched_over_several_calls),
        cmocka_unit_test(a_tree_too_slow_to_walk_is_taken_to_share_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
