#include "limits/watchdog/spending.h"

#include <sys/param.h>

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

Spending spending_between(const Census *before, const Census *after, uint64_t running_us)
{
    static const Process unborn;
    Tally grown = {0};
    Tally inherited = {0};
    Tally departed = {0};
    Spending spent = {.arrivals = after->slipped};
    uint64_t busy_departures = 0;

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
        /* The counters of a dead process are hidden too, but reach its parent in a moment. */
        if (now->io_is_hidden && (now->state != 'Z' || now->threads > 1))
            spent.hidden_us += gain.cpu_us;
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
        busy_departures += then->state != 'S' && then->state != 'Z';
    }

    spent.cpu_us = only_new(grown.cpu_us, inherited.cpu_us, departed.cpu_us);
    spent.faults = only_new(grown.faults, inherited.faults, departed.faults);
    spent.read = only_new(grown.read, inherited.read, departed.read);
    spent.written = amount_less(only_new(grown.written, inherited.written, departed.written),
                                only_new(grown.cancelled, inherited.cancelled, departed.cancelled));
    if (busy_departures && inherited.faults < MAX(departed.faults, 1)) {
        spent.cpu_us = MAX(spent.cpu_us, busy_departures * running_us);
        spent.hidden_us += busy_departures * running_us;
    }
    return spent;
}
