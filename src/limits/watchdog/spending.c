#include "limits/watchdog/spending.h"

#include <sys/param.h>
#include <sys/sysinfo.h>

#include "limits/limit.h"

typedef struct {
    uint64_t cpu_us, read, written, cancelled, faults;
} Tally;

static void tally_add(Tally *sum, const Tally *more)
{
    sum->cpu_us += more->cpu_us;
    sum->read += more->read;
    sum->written += more->written;
    sum->cancelled += more->cancelled;
    sum->faults += more->faults;
}

static Tally growth(const Process *before, const Process *after)
{
    return (Tally){
        .cpu_us = amount_less(after->user_us + after->system_us + after->reaped_us,
                              before->user_us + before->system_us + before->reaped_us),
        .read = amount_less(after->io.read, before->io.read),
        .written = amount_less(after->io.written, before->io.written),
        .cancelled = amount_less(after->io.cancelled, before->io.cancelled),
        .faults = amount_less(after->faults + after->reaped_faults,
                              before->faults + before->reaped_faults),
    };
}

/* Of what the parents gained, the part that was counted earlier under the departed is not new. */
static uint64_t only_new(uint64_t grown, uint64_t inherited, uint64_t departed)
{
    return amount_less(grown, MIN(inherited, departed));
}

/* A process without page tables is dying. Its counters are hidden too, but reach its parent. */
static bool hides_io(const Process *process)
{
    return process->io_is_hidden && process->page_tables;
}

static void add_guess(Spending *guess, const Process *departed, uint64_t running_us)
{
    if (!departed->is_busy)
        return;
    guess->cpu_us += running_us;
    if (departed->io.read || hides_io(departed))
        guess->hidden_read_us += running_us;
    if (departed->io.written || hides_io(departed))
        guess->hidden_write_us += running_us;
}

Spending spending_between(const Census *before, const Census *after, uint64_t running_us)
{
    static const Process unborn;
    Tally grown = {0};
    Tally inherited = {0};
    Tally departed = {0};
    Spending spent = {.arrivals = after->slipped};
    Spending guess = {0};

    for (size_t i = 0; i < after->count; i++) {
        const Process *now = &after->items[i];
        const Process *then = census_match(before, now);

        if (!then) {
            then = &unborn;
            spent.arrivals++;
        }

        Tally gain = growth(then, now);

        tally_add(&grown, &gain);
        spent.user_us += amount_less(now->user_us, then->user_us);
        spent.io_calls += amount_less(now->io.calls, then->io.calls);
        if (hides_io(now)) {
            spent.hidden_read_us += gain.cpu_us;
            spent.hidden_write_us += gain.cpu_us;
        }
        if (now->reaped_faults > then->reaped_faults) {
            gain.cpu_us = amount_less(now->reaped_us, then->reaped_us);
            gain.faults = now->reaped_faults - then->reaped_faults;
            tally_add(&inherited, &gain);
        }
    }
    for (size_t i = 0; i < before->count; i++) {
        const Process *then = &before->items[i];

        if (census_match(after, then))
            continue;

        Tally life = growth(&unborn, then);

        tally_add(&departed, &life);
        spent.departures++;
        add_guess(&guess, then, running_us);
    }

    spent.cpu_us = only_new(grown.cpu_us, inherited.cpu_us, departed.cpu_us);
    spent.faults = only_new(grown.faults, inherited.faults, departed.faults);
    spent.read = only_new(grown.read, inherited.read, departed.read);
    spent.written = amount_less(only_new(grown.written, inherited.written, departed.written),
                                only_new(grown.cancelled, inherited.cancelled, departed.cancelled));
    if (inherited.faults < MAX(departed.faults, 1)) {
        /* Those that only waited for a core were busy too. */
        if (guess.cpu_us > running_us)
            guess.cpu_us = MIN(guess.cpu_us, running_us * (uint64_t)get_nprocs());
        spent.cpu_us = MAX(spent.cpu_us, guess.cpu_us);
        spent.hidden_read_us += guess.hidden_read_us;
        spent.hidden_write_us += guess.hidden_write_us;
    }
    return spent;
}
