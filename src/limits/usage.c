#include "limits/usage.h"

#include <sys/param.h>

#include "base/json.h"

enum {
    WINDOW_US = 1000 * 1000
};

void usage_set(Usage *usage, Limit limit, uint64_t current)
{
    usage->figures[limit].is_known = true;
    usage->figures[limit].current = current;
    usage->figures[limit].peak = MAX(usage->figures[limit].peak, current);
}

void usage_add_spending(Usage *usage, const Spending *spent, uint64_t elapsed_us)
{
    Spending *window = &usage->window;

    window->cpu_us += spent->cpu_us;
    window->read += spent->read;
    window->written += spent->written;
    usage->window_us += elapsed_us;
    /* Until the first window is full, its figures stand for a whole one. */
    if (usage->window_us < WINDOW_US && usage->has_full_window)
        return;

    double seconds = (double)MAX(usage->window_us, WINDOW_US) / 1e6;

    usage_set(usage, LIMIT_CPUS, (uint64_t)((double)window->cpu_us / 1000 / seconds));
    usage_set(usage, LIMIT_IO_READ, (uint64_t)((double)window->read / seconds));
    usage_set(usage, LIMIT_IO_WRITE, (uint64_t)((double)window->written / seconds));
    if (usage->window_us >= WINDOW_US) {
        *window = (Spending){0};
        usage->window_us = 0;
        usage->has_full_window = true;
    }
}

json_t *usage_json(const Usage *usage, const LimitsPolicy *policy, const Survey *survey)
{
    json_t *all = json_new_object();

    for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
        json_t *entry = json_new_object();
        bool is_known = usage->figures[limit].is_known;

        json_put(entry, "limit",
                 limit == LIMIT_NICE ? json_integer(policy->nice)
                                     : limit_value_json(limit, limit_value(policy, limit)));
        json_put(entry, "current",
                 is_known ? limit_value_json(limit, usage->figures[limit].current) : json_null());
        json_put(entry, "peak",
                 is_known ? limit_value_json(limit, usage->figures[limit].peak) : json_null());
        json_put(entry, "enforcedBy", json_text(means_id(survey->limits[limit].means)));
        json_put(all, limit_name(limit), entry);
    }
    return all;
}
