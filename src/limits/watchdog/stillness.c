#include "limits/watchdog/stillness.h"

#include <fcntl.h>
#include <string.h>

#include "limits/kernel_file.h"
#include "limits/watchdog/host_pids.h"

enum {
    /* Finding the host's numbers means reading all its processes, which a short rest does not
     * repay. */
    STEADY_LOOKS_TO_FIND_CLOCKS = 8
};

static uint64_t read_clocks(const Stillness *stillness)
{
    uint64_t ran_ns = 0;

    for (size_t i = 0; i < STILL_PROCESSES_MAX && stillness->ids[i]; i++) {
        struct timespec time;

        if (clock_gettime(stillness->ids[i], &time) < 0)
            return 0;
        ran_ns += (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    }
    return ran_ns;
}

bool has_tickless_cores(void)
{
    KernelFile cores;

    return kernel_file_read(AT_FDCWD, "/sys/devices/system/cpu/nohz_full", &cores) &&
           strpbrk(cores.text, "0123456789");
}

/* Gives every process's clock, or none. */
static Stillness find_clocks(const SandboxView *view, const Census *census)
{
    HostPids host = {.init_pid = view->init_pid, .are_the_same = view->shares_proc};
    Stillness clocks = {0};
    bool is_whole = census->count <= STILL_PROCESSES_MAX && !has_tickless_cores();

    for (size_t i = 0; is_whole && i < census->count; i++) {
        pid_t pid = census->items[i].pid;

        pid = pid == census_init(view) ? view->init_pid : host_pid_of(&host, pid);
        is_whole = pid > 0 && clock_getcpuclockid(pid, &clocks.ids[i]) == 0;
    }
    host_pids_clear(&host);
    return is_whole ? clocks : (Stillness){0};
}

static bool has_same_processes(const Census *before, const Census *after)
{
    for (size_t i = 0; i < after->count; i++)
        if (!census_match(before, &after->items[i]))
            return false;
    return after->count == before->count && !after->slipped;
}

static bool is_asleep(const Census *census)
{
    for (size_t i = 0; i < census->count; i++)
        if (census->items[i].is_busy)
            return false;
    return true;
}

void stillness_before_census(StillnessWatch *watch)
{
    uint64_t ran_ns = read_clocks(&watch->clocks);

    watch->has_stirred = ran_ns != watch->clocks.ran_ns;
    watch->clocks.ran_ns = ran_ns;
}

Stillness stillness_after_census(StillnessWatch *watch, const SandboxView *view,
                                 const Census *before, const Census *after)
{
    if (!has_same_processes(before, after)) {
        *watch = (StillnessWatch){0};
    } else if (watch->steady_looks < STEADY_LOOKS_TO_FIND_CLOCKS) {
        if (++watch->steady_looks == STEADY_LOOKS_TO_FIND_CLOCKS)
            watch->clocks = find_clocks(view, after);
    } else if (!watch->has_stirred && is_asleep(after)) {
        return watch->clocks;
    }
    return (Stillness){0};
}

bool stillness_holds(const Stillness *stillness, uint64_t now_us)
{
    return now_us < stillness->until_us && stillness->ran_ns > 0 &&
           read_clocks(stillness) == stillness->ran_ns;
}
