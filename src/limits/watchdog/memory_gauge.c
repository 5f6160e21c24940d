#include "limits/watchdog/memory_gauge.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "limits/kernel_file.h"

enum {
    WALK_PERIOD_US = 1000 * 1000,
    WALK_BUDGET_US = 250 * 1000,
    PAGE_TABLE_BYTES_PER_US = 48,
    SHARED_PERIOD_US = 3 * 1000 * 1000,
    SHARED_STEP_BYTES = 1 << 20
};

typedef struct {
    MemoryGauge *gauge;
    const SandboxView *view;
    const Census *census;
    HostPids host_pids;
    uint64_t now_us;
} Look;

typedef struct {
    uint64_t anonymous, shared, swapped, page_tables;
} Share;

static uint64_t total(MemoryUse use)
{
    return use.resident + use.swapped;
}

/* Shared memory cannot grow unless the host's total does, which one system call tells. */
static void count_shared(Look *look, bool regardless)
{
    MemoryGauge *gauge = look->gauge;
    struct sysinfo host = {0};
    uint64_t host_shared = sysinfo(&host) < 0 ? 0 : (uint64_t)host.sharedram * host.mem_unit;
    uint64_t change = MAX(host_shared, gauge->host_shared) - MIN(host_shared, gauge->host_shared);

    if (!regardless && !gauge->shared.resume_at && change < SHARED_STEP_BYTES &&
        look->now_us - gauge->shared_seen_us < SHARED_PERIOD_US)
        return;
    /* No server is ended on the findings of an older search, or of half of one. */
    if (regardless)
        shared_memory_clear(&gauge->shared);
    do
        shared_memory_count(&gauge->shared, look->view, look->census, &look->host_pids);
    while (regardless && gauge->shared.resume_at);
    gauge->host_shared = host_shared;
    gauge->shared_seen_us = look->now_us;
}

static MemoryUse sum_up(const Look *look, bool *ret_may_share)
{
    MemoryUse use = {.resident = look->gauge->shared.bytes};

    *ret_may_share = false;
    for (size_t i = 0; i < look->census->count; i++) {
        const Process *process = &look->census->items[i];

        use.resident += process->anonymous + process->shared + process->page_tables;
        use.swapped += process->swapped;
        if (process->shared || (process->never_executed && process->anonymous))
            *ret_may_share = true;
    }
    return use;
}

/* Between vfork and exec a child has its parent's very memory, and both show all of it. */
static bool borrows_parents_memory(Look *look, const Process *process)
{
    if (!process->never_executed || process->parent == INIT_PID)
        return false;

    pid_t child = host_pid_of(&look->host_pids, process->pid);
    pid_t parent = host_pid_of(&look->host_pids, process->parent);

    return child && parent && syscall(SYS_kcmp, child, parent, KCMP_VM, 0, 0) == 0;
}

static uint64_t own_cpu_us(void)
{
    struct timespec time = {0};

    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

/* An honest tree's walk takes time by its page tables, which count against its limit. */
static uint64_t walk_budget_us(const Census *census, uint64_t limit)
{
    uint64_t page_tables = 0;

    for (size_t i = 0; i < census->count; i++)
        page_tables += census->items[i].page_tables;
    return WALK_BUDGET_US + MIN(page_tables, limit) / PAGE_TABLE_BYTES_PER_US;
}

static Share whole_share(const Process *process)
{
    return (Share){process->anonymous, process->shared, process->swapped, process->page_tables};
}

static Share find_share(Look *look, const Process *process)
{
    Share share = whole_share(process);
    KernelFile file;

    if (!process->page_tables || borrows_parents_memory(look, process))
        return (Share){0};
    if (kernel_file_read(look->view->proc_fd, proc_path(process->live_thread, "smaps_rollup").text,
                         &file)) {
        share.anonymous = kernel_file_field(&file, "Pss_Anon:") * 1024;
        share.swapped = kernel_file_field(&file, "SwapPss:") * 1024;
    }
    if (process->shared)
        share.shared = shared_memory_mapped(&look->gauge->shared, look->view, process);
    return share;
}

/* What a process let go of during the walk is in the shares of those that were read later. */
static Share still_held(const Look *look, const Process *process, Share share)
{
    KernelFile file;

    if (!kernel_file_read(look->view->proc_fd, proc_path(process->live_thread, "status").text,
                          &file))
        return errno == ESRCH || errno == ENOENT ? (Share){0} : share;

    uint64_t anonymous = kernel_file_field(&file, "RssAnon:") * 1024;
    uint64_t shared = kernel_file_field(&file, "RssShmem:") * 1024;

    share.anonymous = MIN(share.anonymous, anonymous);
    share.shared = MIN(share.shared, shared);
    return share;
}

/* A tree could draw its walk out for minutes with empty mappings, and is not watched meanwhile. So
 * the processes that the budget does not reach are taken to share nothing. */
static MemoryUse walk(Look *look, uint64_t limit)
{
    const Census *census = look->census;
    uint64_t deadline_us = own_cpu_us() + walk_budget_us(census, limit);
    AUTO_FREE Share *shares = xcalloc(census->count, sizeof *shares);
    MemoryUse use = {.resident = look->gauge->shared.bytes};
    uint64_t anonymous = 0;
    uint64_t largest = 0;

    for (size_t i = 0; i < census->count; i++)
        shares[i] = own_cpu_us() < deadline_us ? find_share(look, &census->items[i])
                                               : whole_share(&census->items[i]);
    for (size_t i = 0; i < census->count; i++) {
        Share share = still_held(look, &census->items[i], shares[i]);

        anonymous += share.anonymous;
        use.resident += share.shared + share.page_tables;
        use.swapped += share.swapped;
        largest = MAX(largest, census->items[i].anonymous);
    }
    /* Children that come and go during the walk take their shares with them. */
    use.resident += MAX(anonymous, largest);
    return use;
}

static bool walk_is_due(const MemoryGauge *gauge, uint64_t sum, uint64_t limit, uint64_t now_us)
{
    /* Writing to a shared page makes a copy, which shows in no sum, only as a fault. */
    uint64_t growth = amount_less(sum, gauge->sum_at_walk) +
                      gauge->faults_since_walk * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t at_most = gauge->walk_is_void ? sum : MIN(sum, total(gauge->use) + growth);
    bool has_changed = gauge->walk_is_void || growth || sum != gauge->sum_at_walk;

    return at_most > limit || (has_changed && now_us - gauge->walked_us >= WALK_PERIOD_US);
}

static void measure(Look *look, uint64_t limit)
{
    MemoryGauge *gauge = look->gauge;
    bool may_share = false;
    MemoryUse sum = sum_up(look, &may_share);

    if (may_share && !walk_is_due(gauge, total(sum), limit, look->now_us))
        return;
    gauge->use = may_share ? walk(look, limit) : sum;
    if (may_share)
        gauge->walked_us = look->now_us;
    gauge->sum_at_walk = total(sum);
    gauge->faults_since_walk = 0;
    gauge->walk_is_void = false;
}

void memory_gauge_update(MemoryGauge *gauge, const SandboxView *view, const Census *census,
                         const Spending *spent, uint64_t limit, uint64_t now_us)
{
    Look look = {gauge,
                 view,
                 census,
                 {.init_pid = view->init_pid, .are_the_same = view->shares_proc},
                 now_us};

    gauge->faults_since_walk += spent->faults;
    gauge->walk_is_void = gauge->walk_is_void || spent->arrivals || spent->departures;
    count_shared(&look, false);
    measure(&look, limit);
    /* A look takes time, in which pages change hands and can be counted twice. */
    if (total(gauge->use) > limit) {
        MemoryUse first = gauge->use;

        count_shared(&look, true);
        gauge->walk_is_void = true;
        measure(&look, limit);
        if (total(first) < total(gauge->use))
            gauge->use = first;
    }
    host_pids_clear(&look.host_pids);
}

uint64_t memory_gauge_due_us(const MemoryGauge *gauge)
{
    return gauge->shared.resume_at ? 0 : gauge->shared_seen_us + SHARED_PERIOD_US;
}

void memory_gauge_clear(MemoryGauge *gauge)
{
    shared_memory_clear(&gauge->shared);
}
