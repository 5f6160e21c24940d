#include "gateway/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "gateway/chatter.h"
#include "gateway/lines.h"
#include "gateway/self.h"
#include "mcp/spool.h"
#include "net/events.h"

enum {
    READ_BYTES = 64 << 10,
    LAST_READS_MAX = 64, /* A process that it left behind could hold the pipe, and write on. */
};

struct Worker {
    WorkerSetup setup;
    Child child;
    int input_fd, output_fd, report_fd;
    struct event *writable, *readable, *ending;
    struct evbuffer *unsent;
    Lines *lines;
    Chatter *chatter;
    bool is_held, is_ending, was_terminated;
};

static void close_input(Worker *worker)
{
    event_drop(&worker->writable);
    close_fd(&worker->input_fd);
    (void)evbuffer_drain(worker->unsent, worker_unsent(worker));
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    Worker *worker = context;

    (void)what;
    if (evbuffer_write(worker->unsent, fd) < 0 && !would_block())
        close_input(worker); /* Its end is near, and answers whatever waits. */
    else
        event_set_armed(worker->writable, worker_unsent(worker) > 0);
}

static bool read_some(Worker *worker)
{
    static char chunk[READ_BYTES];
    ssize_t size = read(worker->output_fd, chunk, sizeof chunk);

    if (size > 0) {
        lines_feed(worker->lines, chunk, (size_t)size);
    } else if (size == 0 || !would_block()) {
        event_drop(&worker->readable);
        worker_end(worker); /* Without its output, a server is of no use. */
    }
    return size > 0;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    read_some(context);
}

static void on_ending_due(evutil_socket_t fd, short what, void *context)
{
    Worker *worker = context;

    (void)fd, (void)what;
    child_signal(&worker->child, worker->was_terminated ? SIGKILL : SIGTERM);
    if (!worker->was_terminated)
        event_arm_for(worker->ending, WORKER_KILL_AFTER_MS);
    worker->was_terminated = true;
}

static int make_report(int *ret_fd, Error *err)
{
    *ret_fd = memfd_create("report", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*ret_fd < 0 || ftruncate(*ret_fd, sizeof(WorkerReport)) < 0 ||
        fcntl(*ret_fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK) < 0)
        return error_errno(err, "cannot make a file in memory");
    return 0;
}

static int launch(Worker *worker, const char *name, int *ret_errors_fd, Error *err)
{
    AUTO_CLOSE int input = -1;
    AUTO_CLOSE int output = -1;
    AUTO_CLOSE int errors = -1;

    if (spawn_pipe(1, &worker->input_fd, &input, err) < 0 ||
        spawn_pipe(0, &worker->output_fd, &output, err) < 0 ||
        spawn_pipe(0, ret_errors_fd, &errors, err) < 0 || make_report(&worker->report_fd, err) < 0)
        return -1;

    const int fds[HANDOVER_FD_END] = {
        [STDIN_FILENO] = input,
        [STDOUT_FILENO] = output,
        [STDERR_FILENO] = errors,
        [HANDOVER_FD_REPORT] = worker->report_fd,
    };

    return launcher_run(worker->setup.launcher, name, fds, &worker->child, err);
}

int worker_start(const char *name, const WorkerSetup *setup, Worker **ret, Error *err)
{
    Worker *worker = xcalloc(1, sizeof *worker);
    AUTO_CLOSE int errors_fd = -1;

    *worker = (Worker){
        .setup = *setup,
        .child.fd = -1,
        .input_fd = -1,
        .output_fd = -1,
        .report_fd = -1,
        .unsent = must_have(evbuffer_new()),
    };
    if (launch(worker, name, &errors_fd, err) < 0) {
        worker_free(worker);
        return -1;
    }

    AUTO_FREE char *speaker = xasprintf("%s[%d]", name, (int)worker->child.pid);

    worker->writable = must_have(
        event_new(setup->loop, worker->input_fd, EV_WRITE | EV_PERSIST, on_writable, worker));
    worker->readable = must_have(
        event_new(setup->loop, worker->output_fd, EV_READ | EV_PERSIST, on_readable, worker));
    worker->ending = must_have(evtimer_new(setup->loop, on_ending_due, worker));
    worker->lines = lines_new(setup->max_message, setup->on_message, setup->context);
    worker->chatter = chatter_new(setup->loop, take_fd(&errors_fd), setup->console, speaker);
    event_arm(worker->readable);
    *ret = worker;
    return 0;
}

void worker_free(Worker *worker)
{
    close_input(worker);
    event_drop(&worker->readable);
    event_drop(&worker->ending);
    close_fd(&worker->output_fd);
    close_fd(&worker->report_fd);
    evbuffer_free(worker->unsent);
    lines_free(worker->lines);
    chatter_free(worker->chatter);
    launcher_release(worker->setup.launcher, &worker->child);
    free(worker);
}

pid_t worker_pid(const Worker *worker)
{
    return worker->child.pid;
}

WorkerReport worker_report(const Worker *worker)
{
    WorkerReport report;

    if (pread(worker->report_fd, &report, sizeof report, 0) != sizeof report)
        return (WorkerReport){0};
    report.limit[sizeof report.limit - 1] = '\0';
    report.cause[sizeof report.cause - 1] = '\0';
    return report;
}

void worker_send(Worker *worker, Span message)
{
    if (!worker->writable)
        return;
    buffer_add(worker->unsent, message.text, message.length);
    buffer_add(worker->unsent, "\n", 1);
    on_writable(worker->input_fd, EV_WRITE, worker);
}

size_t worker_unsent(const Worker *worker)
{
    return evbuffer_get_length(worker->unsent);
}

void worker_hold_back(Worker *worker, bool is_held)
{
    if (worker->readable && worker->is_held != is_held)
        event_set_armed(worker->readable, !is_held);
    worker->is_held = is_held;
}

void worker_end(Worker *worker)
{
    if (worker->is_ending)
        return;
    worker->is_ending = true;
    close_input(worker);
    event_arm_for(worker->ending, WORKER_TERM_AFTER_MS);
}

void worker_read_rest(Worker *worker)
{
    for (int reads = 0; reads < LAST_READS_MAX && read_some(worker);)
        reads++;
    chatter_free(TAKE_PTR(worker->chatter));
}
