#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/store_view.h"
#include "policy/options.h"
#include "store/runs.h"

#define ROW_FORMAT "  %-18s %9s %9s %10s  %s\n"

enum {
    WAIT_MS = 3000
};

static UnitText figure_text(const char *limit, const json_t *figure, const char *if_null)
{
    char key[64];
    UnitText result;

    text_format(key, sizeof key, "limits.%s", limit);

    const Option *option = option_by_key(key);
    OptionKind kind = option ? option->kind : KIND_COUNT;
    double value = json_number_value(figure);

    if (!json_is_number(figure))
        text_copy(result.text, sizeof result.text, if_null);
    else if ((kind == KIND_SIZE || kind == KIND_RATE) && value >= 0 && value < (double)INT64_MAX)
        text_format(result.text, sizeof result.text, "%.20s%s", size_text((uint64_t)value).text,
                    kind == KIND_RATE ? "/s" : "");
    else
        text_format(result.text, sizeof result.text, "%.*f", kind == KIND_CPUS ? 2 : 0, value);
    return result;
}

static UnitText uptime_text(const json_t *ms)
{
    uint64_t seconds = (uint64_t)json_integer_value(ms) / 1000;
    UnitText result;

    if (seconds < 60)
        text_format(result.text, sizeof result.text, "%" PRIu64 "s", seconds);
    else if (seconds < 3600)
        text_format(result.text, sizeof result.text, "%" PRIu64 "m%02" PRIu64 "s", seconds / 60,
                    seconds % 60);
    else
        text_format(result.text, sizeof result.text, "%" PRIu64 "h%02" PRIu64 "m", seconds / 3600,
                    seconds / 60 % 60);
    return result;
}

static void print_limit(const char *name, const json_t *use)
{
    const json_t *limit = json_object_get(use, "limit");
    bool is_reservation = text_equal(name, "memoryReservation");

    if (is_reservation && !json_is_number(limit))
        return;

    AUTO_FREE char *shown_name = text_printable(name);
    AUTO_FREE char *means = output_field(use, "enforcedBy");

    printf(ROW_FORMAT, shown_name, figure_text(name, json_object_get(use, "current"), "-").text,
           figure_text(name, json_object_get(use, "peak"), "-").text,
           figure_text(name, limit, "unlimited").text, means);
}

static void print_run(const json_t *run)
{
    AUTO_FREE char *name = output_field(run, "name");
    AUTO_FREE char *network = output_field(run, "network");
    AUTO_FREE char *isolation = output_field(run, "isolation");
    json_t *limits = json_object_get(run, "limits");

    printf("%s  pid %lld", name, json_integer_value(json_object_get(run, "pid")));
    if (!json_is_true(json_object_get(run, "responding"))) {
        printf("  not responding\n");
        return;
    }
    printf("  up %s  network %s\n", uptime_text(json_object_get(run, "uptimeMs")).text, network);
    printf(ROW_FORMAT, isolation, "NOW", "PEAK", "LIMIT", "ENFORCED BY");
    for (void *at = json_object_iter(limits); at; at = json_object_iter_next(limits, at))
        print_limit(json_object_iter_key(at), json_object_iter_value(at));
}

static int show_runs(StoreView *store, bool as_json, Error *err)
{
    AUTO_JSON json_t *runs = NULL;
    bool all_respond = true;

    if (store_view_open(store, err) < 0 ||
        (store->fd >= 0 && runs_list(store->fd, WAIT_MS, &runs, err) < 0))
        return -1;
    if (!runs)
        runs = json_new_array();
    if (as_json)
        output_json_line(runs);
    else if (!json_array_size(runs))
        printf("no server is running\n");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);

        all_respond = all_respond && json_is_true(json_object_get(run, "responding"));
        if (as_json)
            continue;
        if (i > 0)
            printf("\n");
        print_run(run);
    }
    if (all_respond)
        return 0;
    error_fill(err, ETIMEDOUT, "a run did not answer within %s", duration_text(WAIT_MS).text);
    return error_mend(err, "its mcpcage may be suspended, along with the client that started it");
}

int command_ps(int argc, char **argv)
{
    AUTO_STORE_VIEW StoreView store = {.fd = -1};
    bool as_json = false;
    const Flag flags[] = {
        {"--json", .on = &as_json},
        {"--store", .value = &store.store_flag},
        {"--config", .value = &store.config_flag},
        {0},
    };
    Error err;

    if (!arguments_read(&(Syntax){.command = "ps", .flags = flags}, argc, argv))
        return EXIT_USAGE;
    return exit_status_of(show_runs(&store, as_json, &err), &err);
}
