/* The supervisor's side of the registry. */
#include "store/runs.h"

#include <sys/socket.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "store/runs_socket.h"

enum {
    MAX_CALLERS = 16,
    CALLER_PATIENCE_SECONDS = 30,
};

typedef struct {
    RunEntry *entry;
    struct event *event; /* NULL while the slot is free. */
    int fd;
} Caller;

struct RunEntry {
    int listener_fd;
    struct event_base *base;
    struct event *listener;
    struct event *pause;
    RunHandlers handlers;
    Caller callers[MAX_CALLERS];
};

static void hang_up(Caller *caller)
{
    if (!caller->event)
        return;
    event_free(caller->event);
    caller->event = NULL;
    close_fd(&caller->fd);
}

static void on_request(evutil_socket_t fd, short what, void *context)
{
    Caller *caller = context;
    const RunHandlers *handlers = &caller->entry->handlers;
    char request[16] = "";

    if (what & EV_READ && recv(fd, request, sizeof request - 1, 0) < 0 && errno == EAGAIN)
        return;
    if (text_equal(request, RUNS_REQUEST_STOP)) {
        handlers->stop(handlers->context);
        return;
    }
    if (text_equal(request, RUNS_REQUEST_STATUS)) {
        AUTO_JSON json_t *status = handlers->status(handlers->context);
        AUTO_FREE char *line = json_line(status);

        (void)send(fd, line, strlen(line), MSG_NOSIGNAL); /* It fails only if the caller left. */
    }
    hang_up(caller);
}

static void on_pause_over(evutil_socket_t fd, short what, void *context)
{
    RunEntry *entry = context;

    (void)fd;
    (void)what;
    (void)event_add(entry->listener, NULL);
}

static void on_connection(evutil_socket_t listener_fd, short what, void *context)
{
    RunEntry *entry = context;
    Caller *caller = entry->callers;

    (void)what;
    while (caller < entry->callers + MAX_CALLERS && caller->event)
        caller++;

    bool has_room = caller < entry->callers + MAX_CALLERS;
    int fd = has_room ? accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;

    if (fd < 0) {
        /* Out of slots or descriptors, the listener stays readable and would spin the loop. */
        if ((!has_room || errno != EAGAIN) &&
            event_add(entry->pause, &(struct timeval){.tv_usec = 50000}) == 0)
            (void)event_del(entry->listener);
        return;
    }
    *caller = (Caller){.entry = entry, .fd = fd};
    caller->event = must_have(event_new(entry->base, fd, EV_READ | EV_PERSIST, on_request, caller));
    if (event_add(caller->event, &(struct timeval){.tv_sec = CALLER_PATIENCE_SECONDS}) < 0)
        hang_up(caller);
}

int runs_enter(int store_fd, const char *name, RunListing *ret, int *ret_listener, Error *err)
{
    AUTO_STRLIST StrList live = {0};
    AUTO_CLOSE int folder = -1;

    if (dir_ensure_beneath(store_fd, RUNS_FOLDER, 0700, &folder, err) < 0 ||
        run_sockets_sweep(folder, name, &live, err) < 0 ||
        run_socket_listen(folder, name, &ret->file_name, ret_listener, err) < 0)
        return -1;
    ret->folder_fd = take_fd(&folder);
    return 0;
}

void runs_leave(RunListing *listing)
{
    AUTO_FREE char *file_name = TAKE_PTR(listing->file_name);

    if (!file_name)
        return;
    (void)unlinkat(listing->folder_fd, file_name, 0); /* Else a sweep will. */
    close_fd(&listing->folder_fd);
}

int runs_answer(int listener, struct event_base *base, const RunHandlers *handlers, RunEntry **ret,
                Error *err)
{
    RunEntry *entry = xcalloc(1, sizeof *entry);

    *entry = (RunEntry){.listener_fd = listener, .base = base, .handlers = *handlers};
    entry->pause = must_have(evtimer_new(base, on_pause_over, entry));
    entry->listener =
        must_have(event_new(base, listener, EV_READ | EV_PERSIST, on_connection, entry));
    /* Callers learn the pid of whoever called listen last. */
    if (listen(listener, RUNS_BACKLOG) < 0 || event_add(entry->listener, NULL) < 0) {
        error_fill_errno(err, "cannot watch a socket");
        runs_hang_up(entry);
        return -1;
    }
    *ret = entry;
    return 0;
}

void runs_hang_up(RunEntry *entry)
{
    if (!entry)
        return;
    for (size_t i = 0; i < MAX_CALLERS; i++)
        hang_up(&entry->callers[i]);
    if (entry->listener)
        event_free(entry->listener);
    if (entry->pause)
        event_free(entry->pause);
    close_fd(&entry->listener_fd);
    free(entry);
}
