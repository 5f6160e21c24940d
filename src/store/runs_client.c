/* The side of the registry that `ps` and `stop` use. */
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "store/runs.h"
#include "store/runs_socket.h"

enum {
    STATUS_MAX_BYTES = 64 * 1024,
    RETRY_MS = 20,
};

typedef struct {
    char *entry;
    char *name;
    int fd; /* -1 where the run could not be reached. */
    pid_t pid;
} Call;

/* All runs are asked before any is waited for, so that a stuck one delays no other. */
typedef struct {
    Call *items;
    size_t count;
    int folder_fd;
} Calls;

static void calls_clear(Calls *calls)
{
    for (size_t i = 0; i < calls->count; i++) {
        free(calls->items[i].entry);
        free(calls->items[i].name);
        close_fd(&calls->items[i].fd);
    }
    free(calls->items);
    close_fd(&calls->folder_fd);
}

#define AUTO_CALLS __attribute__((cleanup(calls_clear)))

/* Finds the live runs of `name`, or of every server for NULL. */
static int calls_find(Calls *calls, int store_fd, const char *name, Error *err)
{
    AUTO_STRLIST StrList live = {0};

    calls->folder_fd = open_no_links(store_fd, RUNS_FOLDER, O_RDONLY | O_DIRECTORY, 0);
    if (calls->folder_fd < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot list the running servers");
    if (run_sockets_sweep(calls->folder_fd, NULL, &live, err) < 0)
        return -1;
    for (size_t i = 0; i < live.count; i++) {
        AUTO_FREE char *owner = xstrndup(live.items[i], strcspn(live.items[i], "@"));

        if (!name || text_equal(owner, name))
            *LIST_APPEND(calls) =
                (Call){.entry = xstrdup(live.items[i]), .name = TAKE_PTR(owner), .fd = -1};
    }
    return 0;
}

/* Connects afresh, and sends the request. Returns false if the run is over. */
static bool ask(const Calls *calls, Call *call, const char *request)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    close_fd(&call->fd);
    call->fd = run_socket_connect(calls->folder_fd, call->entry);
    if (call->fd < 0)
        return errno != ENOENT;
    if (getsockopt(call->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0)
        call->pid = peer.pid;
    if (send(call->fd, request, strlen(request), MSG_NOSIGNAL) < 0)
        close_fd(&call->fd);
    return true;
}

static bool wait_readable(int fd, uint64_t deadline_ms)
{
    for (;;) {
        uint64_t now = clock_now_ms();
        struct pollfd wanted = {.fd = fd, .events = POLLIN};
        int ready = poll(&wanted, 1, now < deadline_ms ? (int)(deadline_ms - now) : 0);

        if (ready >= 0 || errno != EINTR)
            return ready > 0;
    }
}

static json_t *read_status(const Call *call, uint64_t deadline_ms)
{
    if (call->fd < 0 || !wait_readable(call->fd, deadline_ms))
        return NULL;

    AUTO_FREE char *text = xcalloc(STATUS_MAX_BYTES, 1);
    ssize_t size = recv(call->fd, text, STATUS_MAX_BYTES, 0);
    AUTO_JSON json_t *status = size > 0 ? json_loadb(text, (size_t)size, 0, NULL) : NULL;

    return json_is_object(status) ? TAKE_PTR(status) : NULL;
}

int runs_list(int store_fd, uint64_t wait_ms, json_t **ret, Error *err)
{
    AUTO_CALLS Calls calls = {.folder_fd = -1};

    if (calls_find(&calls, store_fd, NULL, err) < 0)
        return -1;
    for (size_t i = 0; i < calls.count; i++)
        ask(&calls, &calls.items[i], RUNS_REQUEST_STATUS);

    uint64_t deadline_ms = clock_now_ms() + wait_ms;
    json_t *runs = json_new_array();

    for (size_t i = 0; i < calls.count; i++) {
        Call *call = &calls.items[i];
        json_t *status = read_status(call, deadline_ms);
        bool responding = status != NULL;

        if (!responding && !ask(&calls, call, RUNS_REQUEST_STATUS))
            continue; /* It has ended meanwhile. */
        if (!responding) {
            status = json_new_object();
            json_put(status, "name", json_text(call->name));
            json_put(status, "pid", call->pid ? json_integer(call->pid) : json_null());
        }
        json_put(status, "responding", json_boolean(responding));
        json_push(runs, status);
    }
    *ret = runs;
    return 0;
}

int runs_names(int store_fd, StrList *names, Error *err)
{
    AUTO_CALLS Calls calls = {.folder_fd = -1};

    if (calls_find(&calls, store_fd, NULL, err) < 0)
        return -1;
    for (size_t i = 0; i < calls.count; i++)
        strlist_add_once(names, calls.items[i].name);
    return 0;
}

/* A closed connection is only a hint. The run is over once its socket is. */
static bool wait_for_end(const Calls *calls, Call *call, uint64_t deadline_ms)
{
    for (;;) {
        if (call->fd >= 0)
            wait_readable(call->fd, deadline_ms);
        if (!ask(calls, call, RUNS_REQUEST_STOP))
            return true;
        if (clock_now_ms() >= deadline_ms)
            return false;
        (void)poll(NULL, 0, RETRY_MS);
    }
}

int runs_stop(int store_fd, const char *name, uint64_t wait_ms, size_t *ret_count, Error *err)
{
    AUTO_CALLS Calls calls = {.folder_fd = -1};

    if (calls_find(&calls, store_fd, name, err) < 0)
        return -1;
    for (size_t i = 0; i < calls.count; i++)
        ask(&calls, &calls.items[i], RUNS_REQUEST_STOP);

    uint64_t deadline_ms = clock_now_ms() + wait_ms;

    for (size_t i = 0; i < calls.count; i++) {
        Call *call = &calls.items[i];

        if (wait_for_end(&calls, call, deadline_ms))
            continue;
        error_fill(err, ETIMEDOUT, "'%s' has not ended within %s", name,
                   duration_text(wait_ms).text);
        if (call->pid)
            error_add_mend(err,
                           "its mcpcage may be suspended; 'kill -KILL %d' ends it and its "
                           "server",
                           (int)call->pid);
        return -1;
    }
    *ret_count = calls.count;
    return 0;
}
