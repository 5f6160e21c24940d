#include <poll.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/store_view.h"
#include "store/log.h"

enum {
    FOLLOW_INTERVAL_MS = 200
};

typedef struct {
    const char *name;
    bool only_denials, follow, as_json;
} Request;

static void print_entry(const Request *request, const json_t *entry)
{
    AUTO_FREE char *level = output_field(entry, "level");

    if (request->only_denials && !text_equal(level, "denial"))
        return;
    if (request->as_json) {
        output_json_line(entry);
        return;
    }

    AUTO_FREE char *time = output_field(entry, "time");
    AUTO_FREE char *event = output_field(entry, "event");
    AUTO_FREE char *message = output_field(entry, "message");
    AUTO_FREE char *mend = output_field(entry, "mend");

    printf("%s [%lld] %s%s%s\n", time, json_integer_value(json_object_get(entry, "pid")), event,
           *message ? ": " : "", message);
    if (*mend)
        printf("    %s\n", mend);
}

/* Returns false once nobody reads our output any more, as after `| head`. */
static bool pause_for_more(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};

    return fflush(stdout) == 0 && poll(&output, 1, FOLLOW_INTERVAL_MS) <= 0;
}

static int print_entries(const Request *request, LogReader *reader, Error *err)
{
    for (;;) {
        AUTO_JSON json_t *entry = NULL;
        int result = log_reader_next(reader, &entry, err);

        if (result > 0)
            print_entry(request, entry);
        else if (result < 0 || !request->follow || !pause_for_more())
            return result;
    }
}

static int show_log(StoreView *store, const Request *request, Error *err)
{
    AUTO_CLOSE int server_fd = -1;
    LogReader *reader = NULL;

    if (store_view_open(store, err) < 0 ||
        store_view_open_server(store, request->name, &server_fd, err) < 0 ||
        log_reader_open(server_fd, &reader, err) < 0)
        return -1;

    int result = print_entries(request, reader, err);
    size_t damaged = log_reader_damaged_lines(reader);

    log_reader_close(reader);
    if (damaged)
        (void)fprintf(stderr, "mcpcage: passed over %zu damaged line%s of the log\n", damaged,
                      damaged == 1 ? "" : "s");
    return result;
}

int command_logs(int argc, char **argv)
{
    AUTO_STORE_VIEW StoreView store = {.fd = -1};
    Request request = {0};
    const Flag flags[] = {
        {"--denied", .on = &request.only_denials}, {"--follow", .on = &request.follow},
        {"--json", .on = &request.as_json},        {"--store", .value = &store.store_flag},
        {"--config", .value = &store.config_flag}, {0},
    };
    const Syntax syntax = {"logs", flags, &request.name, "name the server whose log to show"};
    Error err;

    if (!arguments_read(&syntax, argc, argv))
        return EXIT_USAGE;
    return exit_status_of(show_log(&store, &request, &err), &err);
}
