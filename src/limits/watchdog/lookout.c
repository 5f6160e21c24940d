#include "limits/watchdog/lookout.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "limits/watchdog/hidden_io.h"
#include "limits/watchdog/stillness.h"

enum {
    LONGEST_STILLNESS_US = 3 * 1000 * 1000 /* The kernel swaps and merges a sleeper's pages too. */
};

struct Lookout {
    Steward *steward;
    SandboxView view;
    ProcessTree tree;
    Census census;
    uint64_t census_us;
    HiddenIo hidden_io;
    MemoryGauge memory;
    StillnessWatch watch;
    Findings last; /* These two are the supervisor's, and all above the steward's. */
    Stillness stillness;
};

typedef struct {
    uint64_t was_paused, gauges_memory, memory_limit; /* A bool could hold what is neither. */
    int blindness;
    Findings findings;
    Stillness stillness;
} Look;

static int keep_fd(int fd, int *ret_fd)
{
    *ret_fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return fd >= 0 && *ret_fd < 0 ? -1 : 0;
}

int lookout_new(const SandboxView *view, Lookout **ret, Error *err)
{
    Lookout *lookout = xcalloc(1, sizeof *lookout);
    int result = keep_fd(view->proc_fd, &lookout->view.proc_fd);

    result |= keep_fd(view->tmp_fd, &lookout->view.tmp_fd);
    result |= keep_fd(view->shm_fd, &lookout->view.shm_fd);
    result |= keep_fd(view->sysv_shm_fd, &lookout->view.sysv_shm_fd);
    result |= keep_fd(view->init_io_fd, &lookout->view.init_io_fd);
    lookout->view.init_pid = view->init_pid;
    lookout->view.shares_proc = view->shares_proc;
    lookout->census_us = clock_now_us();
    if (result < 0) {
        error_fill_errno(err, "cannot keep the sandbox's descriptors");
        lookout_free(lookout);
        return -1;
    }
    *ret = lookout;
    return 0;
}

static MemoryUse measure_memory(Lookout *lookout, const Look *look)
{
    MemoryUse use = {0};

    if (look->gauges_memory) {
        memory_gauge_update(&lookout->memory, &lookout->view, &lookout->census,
                            &look->findings.spent, look->memory_limit, lookout->census_us);
        return lookout->memory.use;
    }
    for (size_t i = 0; i < lookout->census.count; i++)
        use.swapped += lookout->census.items[i].swapped;
    return use;
}

/* When a look has work to do though the sandbox has not run. */
static uint64_t next_chore_us(const Lookout *lookout, const Look *look)
{
    if (lookout->census_us < lookout->hidden_io.wanted_until_us)
        return 0;
    return look->gauges_memory ? memory_gauge_due_us(&lookout->memory)
                               : lookout->census_us + LONGEST_STILLNESS_US;
}

static int take_look(void *context, void *data, int *fd, Error *err)
{
    Lookout *lookout = context;
    Look *look = data;
    Findings *found = &look->findings;
    Census census;

    (void)fd, (void)err;
    *found = (Findings){.at_us = clock_now_us()};
    stillness_before_census(&lookout->watch);
    if (!census_take(&lookout->view, &lookout->tree, &lookout->census, &census)) {
        look->blindness = errno ?: EIO;
        return 0;
    }
    found->has_ended = !census_find(&census, census_init(&lookout->view));
    if (found->has_ended) {
        census_clear(&census);
        return 0;
    }
    found->spent = spending_between(&lookout->census, &census,
                                    look->was_paused ? 0 : found->at_us - lookout->census_us);
    found->threads = census_threads(&census);
    found->is_busy = found->spent.cpu_us || found->spent.read || found->spent.written ||
                     found->spent.arrivals || found->threads > census_threads(&lookout->census);
    look->stillness =
        stillness_after_census(&lookout->watch, &lookout->view, &lookout->census, &census);
    census_clear(&lookout->census);
    lookout->census = census;
    lookout->census_us = found->at_us;
    hidden_io_add(&lookout->hidden_io, found->at_us, &found->spent);
    found->memory = measure_memory(lookout, look);
    look->stillness.until_us = next_chore_us(lookout, look);
    found->cost_us = clock_now_us() - found->at_us;
    return 0;
}

static const Errand LOOK = {take_look, sizeof(Look)};

void lookout_enlist(Lookout *lookout, Steward *steward)
{
    const SandboxView *view = &lookout->view;

    lookout->steward = steward;
    steward_enlist(steward, &LOOK, lookout);
    steward_keep(steward, view->proc_fd);
    steward_keep(steward, view->tmp_fd);
    steward_keep(steward, view->shm_fd);
    steward_keep(steward, view->sysv_shm_fd);
    steward_keep(steward, view->init_io_fd);
}

bool lookout_finds_still(const Lookout *lookout)
{
    return stillness_holds(&lookout->stillness, clock_now_us());
}

int lookout_look(Lookout *lookout, const LookOrder *order, Findings *ret)
{
    Look look = {.was_paused = order->was_paused,
                 .gauges_memory = order->gauges_memory,
                 .memory_limit = order->memory_limit};
    Error failure;

    if (lookout_finds_still(lookout)) {
        *ret = (Findings){.at_us = clock_now_us(),
                          .threads = lookout->last.threads,
                          .memory = lookout->last.memory};
        return 0;
    }
    lookout->stillness = (Stillness){0};
    if (steward_ask(lookout->steward, &LOOK, lookout, &look, NULL, &failure) < 0)
        return failure.code ?: EIO;
    *ret = lookout->last = look.findings;
    lookout->stillness = look.stillness;
    return look.blindness;
}

void lookout_free(Lookout *lookout)
{
    if (!lookout)
        return;
    close_fd(&lookout->view.proc_fd);
    close_fd(&lookout->view.tmp_fd);
    close_fd(&lookout->view.shm_fd);
    close_fd(&lookout->view.sysv_shm_fd);
    close_fd(&lookout->view.init_io_fd);
    census_clear(&lookout->census);
    process_tree_clear(&lookout->tree);
    memory_gauge_clear(&lookout->memory);
    free(lookout);
}
