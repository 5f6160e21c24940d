/* The text format of Prometheus. A server's name needs no escaping in a label. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "gateway/state.h"

typedef enum {
    SESSIONS,
    SANDBOXES,
    WAITING,
    STARTS,
    CRASHES,
    DENIALS,
    MEMORY,
    CPUS,
    PIDS,
    IO_READ,
    IO_WRITE,
    FIGURE_COUNT
} Figure;

static const struct {
    const char *name, *type, *help;
    const char *limit; /* Its key in `ps --json`. */
} FIGURES[FIGURE_COUNT] = {
    [SESSIONS] = {"sessions", "gauge", "Open sessions.", NULL},
    [SANDBOXES] = {"sandboxes", "gauge", "Sandboxes, shared and ending ones included.", NULL},
    [WAITING] = {"requests_waiting", "gauge", "Requests that wait for a reply.", NULL},
    [STARTS] = {"sandbox_starts_total", "counter", "Sandboxes started.", NULL},
    [CRASHES] = {"crashes_total", "counter", "Sandboxes that failed or ended unasked.", NULL},
    [DENIALS] = {"denials_total", "counter", "Acts that the policy blocked.", NULL},
    [MEMORY] = {"memory_bytes", "gauge", "Memory in use.", "memory"},
    [CPUS] = {"cpu_cores", "gauge", "Cores in use.", "cpus"},
    [PIDS] = {"pids", "gauge", "Processes and threads.", "pids"},
    [IO_READ] = {"disk_read_bytes_per_second", "gauge", "Reads from disk.", "ioRead"},
    [IO_WRITE] = {"disk_write_bytes_per_second", "gauge", "Writes to disk.", "ioWrite"},
};

static double measured(const json_t *runs, const Instance *instance, const char *limit)
{
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);

        if (json_integer_value(json_object_get(run, "pid")) == worker_pid(instance->worker))
            return json_number_value(
                json_object_get(json_object_get(json_object_get(run, "limits"), limit), "current"));
    }
    return 0;
}

static double share_of(const Instance *instance, Figure figure, const json_t *runs)
{
    const Exchange *exchange;
    size_t waiting = 0;

    switch (figure) {
    case SESSIONS:
        return instance->era == &STATEFUL && !instance->is_closed;
    case SANDBOXES:
        return 1;
    case WAITING:
        TAILQ_FOREACH(exchange, &instance->exchanges, link)
        waiting += exchange->unanswered;
        return (double)waiting;
    case DENIALS:
        return (double)worker_report(instance->worker).denials;
    default:
        return FIGURES[figure].limit ? measured(runs, instance, FIGURES[figure].limit) : 0;
    }
}

static double figure_of(const Service *service, Figure figure, const json_t *runs)
{
    const uint64_t tallied[FIGURE_COUNT] = {[STARTS] = service->tallies.starts,
                                            [CRASHES] = service->tallies.crashes,
                                            [DENIALS] = service->tallies.denials};
    double sum = (double)tallied[figure];
    const Instance *instance;

    TAILQ_FOREACH(instance, &service->gateway->instances, link)
    if (instance->service == service)
        sum += share_of(instance, figure, runs);
    return sum;
}

static void write_header(struct evbuffer *out, const char *name, const char *type, const char *help)
{
    buffer_print(out, "# HELP mcpcage_%s %s\n# TYPE mcpcage_%s %s\n", name, help, name, type);
}

static void write_requests(struct evbuffer *out, const char *server, const Tallies *tallies)
{
    static const char *const outcomes[OUTCOME_COUNT] = {"result", "error", "cancelled"};

    for (Method method = 0; method < METHOD_COUNT; method++)
        for (Outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
            if (tallies->requests[method][outcome])
                buffer_print(
                    out,
                    "mcpcage_requests_total{server=\"%s\",method=\"%s\",outcome=\"%s\"} %" PRIu64
                    "\n",
                    server, METHOD_NAMES[method], outcomes[outcome],
                    tallies->requests[method][outcome]);
}

static void write_durations(struct evbuffer *out, const char *server, const Tallies *tallies)
{
    static const char name[] = "mcpcage_request_duration_seconds";
    uint64_t count = 0;

    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        count += tallies->buckets[i];
        buffer_print(out, "%s_bucket{server=\"%s\",le=\"%g\"} %" PRIu64 "\n", name, server,
                     BUCKET_SECONDS[i], count);
    }
    count += tallies->buckets[BUCKET_COUNT];
    buffer_print(out, "%s_bucket{server=\"%s\",le=\"+Inf\"} %" PRIu64 "\n", name, server, count);
    buffer_print(out, "%s_sum{server=\"%s\"} %.6f\n", name, server,
                 (double)tallies->duration_us / 1e6);
    buffer_print(out, "%s_count{server=\"%s\"} %" PRIu64 "\n", name, server, count);
}

static void write_limit_kills(struct evbuffer *out, const char *server, const Tallies *tallies)
{
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (tallies->limit_kills[limit] || limit == LIMIT_MEMORY || limit == LIMIT_PIDS)
            buffer_print(out, "mcpcage_limit_kills_total{server=\"%s\",limit=\"%s\"} %" PRIu64 "\n",
                         server, limit_name(limit), tallies->limit_kills[limit]);
}

static void write_own(const Gateway *gateway, struct evbuffer *out)
{
    const HttpFigures *http = http_server_figures(gateway->http);

    write_header(out, "http_connections", "gauge", "Open connections.");
    buffer_print(out, "mcpcage_http_connections %zu\n", http->connections);
    write_header(out, "http_responses_total", "counter", "Responses, by status.");
    for (int status = 0; status < HTTP_STATUS_END; status++)
        if (http->responses[status])
            buffer_print(out, "mcpcage_http_responses_total{status=\"%d\"} %" PRIu64 "\n", status,
                         http->responses[status]);
    write_header(out, "config_stale", "gauge", "1 if the last reload failed.");
    buffer_print(out, "mcpcage_config_stale %d\n", gateway->is_config_stale);
}

void metrics_write(const Gateway *gateway, const json_t *runs, struct evbuffer *out)
{
    static const struct {
        const char *name, *type, *help;
        void (*write)(struct evbuffer *out, const char *server, const Tallies *tallies);
    } tables[] = {
        {"requests_total", "counter", "Requests that are over.", write_requests},
        {"request_duration_seconds", "histogram", "From a request to its reply.", write_durations},
        {"limit_kills_total", "counter", "Sandboxes that a limit ended.", write_limit_kills},
    };
    const Service *service;

    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        write_header(out, FIGURES[figure].name, FIGURES[figure].type, FIGURES[figure].help);
        TAILQ_FOREACH(service, &gateway->services, link)
        buffer_print(out, "mcpcage_%s{server=\"%s\"} %.15g\n", FIGURES[figure].name, service->name,
                     figure_of(service, figure, runs));
    }
    for (size_t i = 0; i < ARRAY_LEN(tables); i++) {
        write_header(out, tables[i].name, tables[i].type, tables[i].help);
        TAILQ_FOREACH(service, &gateway->services, link)
        tables[i].write(out, service->name, &service->tallies);
    }
    write_own(gateway, out);
}
