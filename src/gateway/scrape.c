/* Answers /metrics. The sandboxes' use of resources comes from `mcpcage ps`, in a process of its
 * own, since a run that is slow to answer must not hold up the gateway. */
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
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
    Child child;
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
    child_signal(&scrape->child, SIGKILL);
}

static int start(Gateway *gateway, Error *err)
{
    AUTO_CLOSE int output = memfd_create("ps", MFD_CLOEXEC);
    Child child;

    if (output < 0)
        return error_errno(err, "cannot make a file in memory");
    if (launcher_list_runs(gateway->launcher, output, &child, err) < 0)
        return -1;

    Scrape *scrape = gateway->scrape = xcalloc(1, sizeof *scrape);

    scrape->child = child;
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
    close_fd(&scrape->child.fd);
    close_fd(&scrape->output_fd);
    free(scrape);
}

void scrape_reaped(Gateway *gateway, pid_t pid)
{
    const Scrape *scrape = gateway->scrape;
    const Asker *asker;

    if (!scrape || scrape->child.pid != pid)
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
    child_signal(&gateway->scrape->child, SIGKILL);
    (void)poll(&(struct pollfd){.fd = gateway->scrape->child.fd, .events = POLLIN}, 1, PATIENCE_MS);
    (void)waitpid(gateway->scrape->child.pid, NULL, WNOHANG);
    scrape_free(TAKE_PTR(gateway->scrape));
}
