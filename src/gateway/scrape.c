/* Answers /metrics. The sandboxes' use of resources comes from `mcpcage ps`, in a process of its
 * own, since a run that is slow to answer must not hold up the gateway. */
#include <signal.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/process.h"
#include "gateway/self.h"
#include "gateway/state.h"
#include "net/events.h"

enum {
    PATIENCE_MS = 6000, /* `ps` itself waits 3 s. Prometheus waits 10. */
    OUTPUT_MAX = 64 << 20,
};

typedef struct Asker {
    HttpCall *call;
    LIST_ENTRY(Asker) link;
} Asker;

/* All who ask while one `ps` runs share its answer. */
struct Scrape {
    pid_t pid;
    int output_fd;
    struct event *patience;
    LIST_HEAD(, Asker) askers;
};

static void respond(const Gateway *gateway, HttpCall *call, const json_t *runs)
{
    struct evbuffer *text = must_have(evbuffer_new());

    metrics_write(gateway, runs, text);
    http_respond(call, 200, "text/plain; version=0.0.4; charset=utf-8",
                 (Span){must_have(evbuffer_pullup(text, -1)), evbuffer_get_length(text)});
    evbuffer_free(text);
}

static void asker_free(void *context)
{
    Asker *asker = context;

    LIST_REMOVE(asker, link);
    free(asker);
}

static void on_patience_over(evutil_socket_t fd, short what, void *context)
{
    const Scrape *scrape = context;

    (void)fd, (void)what;
    (void)kill(scrape->pid, SIGKILL);
}

static int start(Gateway *gateway, Error *err)
{
    AUTO_CLOSE int output = memfd_create("ps", MFD_CLOEXEC);
    AUTO_STRLIST StrList argv = {0};
    AUTO_STRLIST StrList environment = {0};
    const int fds[] = {-1, output, -1};
    pid_t pid;

    strlist_split(&argv, "mcpcage ps --json --store", " ");
    strlist_add(&argv, gateway->store);
    strlist_add(&environment, "HOME=/");
    if (output < 0)
        return error_errno(err, "cannot make a file in memory");
    if (spawn_self(argv.items, environment.items, fds, ARRAY_LEN(fds), &pid, err) < 0)
        return -1;

    Scrape *scrape = gateway->scrape = xcalloc(1, sizeof *scrape);

    scrape->pid = pid;
    scrape->output_fd = take_fd(&output);
    scrape->patience = must_have(evtimer_new(gateway->loop, on_patience_over, scrape));
    event_arm_for(scrape->patience, PATIENCE_MS);
    return 0;
}

void scrape_answer(Gateway *gateway, HttpCall *call)
{
    Error err;

    if (!gateway->scrape && !TAILQ_EMPTY(&gateway->instances) && start(gateway, &err) < 0)
        console_say(gateway->console, "cannot measure the sandboxes: %s", err.message);
    if (!gateway->scrape) {
        respond(gateway, call, NULL);
        return;
    }

    Asker *asker = xcalloc(1, sizeof *asker);

    asker->call = call;
    LIST_INSERT_HEAD(&gateway->scrape->askers, asker, link);
    http_watch(call, (HttpWatcher){.on_over = asker_free, .context = asker});
}

static void scrape_free(Scrape *scrape)
{
    for (Asker *asker = LIST_FIRST(&scrape->askers), *next; asker; asker = next) {
        next = LIST_NEXT(asker, link);
        http_watch(asker->call, (HttpWatcher){0});
        free(asker);
    }
    event_free(scrape->patience);
    close_fd(&scrape->output_fd);
    free(scrape);
}

void scrape_reaped(Gateway *gateway, pid_t pid)
{
    const Scrape *scrape = gateway->scrape;
    const Asker *asker;

    if (!scrape || scrape->pid != pid)
        return;

    AUTO_FREE char *text = NULL;
    Error ignored; /* The other metrics are still worth having. */

    if (lseek(scrape->output_fd, 0, SEEK_SET) == 0)
        (void)fd_read_all(scrape->output_fd, OUTPUT_MAX, &text, NULL, &ignored);

    AUTO_JSON json_t *runs = text ? json_loads(text, 0, NULL) : NULL;

    LIST_FOREACH(asker, &scrape->askers, link)
    respond(gateway, asker->call, runs);
    scrape_free(TAKE_PTR(gateway->scrape));
}

void scrape_abandon(Gateway *gateway)
{
    if (!gateway->scrape)
        return;
    process_reap(gateway->scrape->pid, 0);
    scrape_free(TAKE_PTR(gateway->scrape));
}
