#include "learn/calls.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/path_calls.h"
#include "base/process_memory.h"
#include "base/text.h"
#include "net/address.h"

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

enum {
    SEEN_MAX = 4096,
    DNS_PORT = 53,
    CALLS_OF_INIT = 3, /* It enters the working folder, and tries twice to execute. */
};

typedef struct {
    CallReader *reader;
    pid_t thread;
    const __u64 *args;
    bool has_changed;
} Held;

int call_reader_open(CallReader *reader, const Plan *plan, Record *record, int listener, Error *err)
{
    *reader = (CallReader){
        .view = {plan, record, -1},
        .listener = listener,
        .proc_fd = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC),
        .seen = json_new_object(),
    };
    /* Only faster, and only from Linux 6.6. */
    (void)ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
    return reader->proc_fd < 0 ? error_errno(err, "cannot open /proc") : 0;
}

static bool is_new(CallReader *reader, const char *name, unsigned tries)
{
    unsigned before = record_uses(reader->seen, name);

    if ((before | tries) == before)
        return false;
    if (json_object_size(reader->seen) == SEEN_MAX)
        json_object_clear(reader->seen);
    if (json_object_set_new_nocheck(reader->seen, name, json_integer(before | tries)) < 0)
        out_of_memory();
    return true;
}

/* A bad pointer is the server's own fault, and its call fails too. Init keeps an ordinary user out
 * of its memory. */
static bool was_read(Held *held, int result)
{
    Record *record = held->reader->view.record;

    if (result == 0)
        held->reader->unread = CALLS_OF_INIT;
    else if (result == -EACCES && held->reader->unread++ >= CALLS_OF_INIT && !record->is_incomplete)
        record->is_incomplete = held->has_changed = true;
    return result == 0;
}

static bool read_memory(Held *held, uint64_t address, void *bytes, size_t size)
{
    return was_read(held, process_read(held->reader->proc_fd, held->thread, address, bytes, size));
}

static void note_path(Held *held, int folder_fd, const char *path, unsigned tries)
{
    CallReader *reader = held->reader;
    char start[PATH_MAX] = "";
    char link[48];

    if (folder_fd == AT_FDCWD)
        text_format(link, sizeof link, "%d/cwd", held->thread);
    else
        text_format(link, sizeof link, "%d/fd/%d", held->thread, folder_fd);
    if (!*path ||
        (*path != '/' &&
         (readlinkat(reader->proc_fd, link, start, sizeof start - 1) < 0 || start[0] != '/')))
        return;
    if (reader->view.root_fd < 0) {
        text_format(link, sizeof link, "%d/root", held->thread);
        reader->view.root_fd = openat(reader->proc_fd, link, O_PATH | O_CLOEXEC);
    }

    AUTO_FREE char *absolute = path_absolute(start, path);

    if (was_read(held, reader->view.root_fd < 0 ? -EACCES : 0) && is_new(reader, absolute, tries))
        held->has_changed |= sighting_note(&reader->view, absolute, tries);
}

static void note_argument(Held *held, int folder, int path, unsigned tries)
{
    char text[PATH_MAX];

    if (held->args[path] && was_read(held, process_read_text(held->reader->proc_fd, held->thread,
                                                             held->args[path], text, sizeof text)))
        note_path(held, folder < 0 ? AT_FDCWD : (int)held->args[folder], text, tries);
}

static bool is_listed_as_listening(const char *table, uint16_t port)
{
    FILE *file = fopen(table, "re");
    bool is_listed = false;
    char wanted[16];
    char line[256];

    text_format(wanted, sizeof wanted, ":%04X 0000", port);
    while (file && !is_listed && fgets(line, sizeof line, file))
        is_listed = strstr(line, wanted) && strstr(line, ":0000 0A ");
    if (file)
        (void)fclose(file);
    return is_listed;
}

/* The broker never sees the sandbox's own loopback. A port that the host serves may be meant. */
static void note_loopback(Held *held, const struct sockaddr *address)
{
    const Endpoint endpoint = endpoint_from_socket(address);
    Record *record = held->reader->view.record;
    char name[32];

    text_format(name, sizeof name, "localhost:%u", endpoint.port);
    if (address_is_loopback(&endpoint.address) && endpoint.port && endpoint.port != DNS_PORT &&
        is_new(held->reader, name, USE_REACH) &&
        (is_listed_as_listening("/proc/net/tcp", endpoint.port) ||
         is_listed_as_listening("/proc/net/tcp6", endpoint.port)))
        held->has_changed |= record_note(record, record->hosts, name, USE_REACH);
}

static void note_connection(Held *held)
{
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        char terminated[sizeof(struct sockaddr_un) + 1];
    } address = {.terminated = ""};

    if (!read_memory(held, held->args[1], &address,
                     MIN((socklen_t)held->args[2], sizeof address.local)))
        return;
    if (address.any.sa_family == AF_UNIX)
        note_path(held, AT_FDCWD, address.terminated + offsetof(struct sockaddr_un, sun_path),
                  USE_SOCKET);
    else if (address.any.sa_family == AF_INET || address.any.sa_family == AF_INET6)
        note_loopback(held, &address.any);
}

static unsigned tries_of_open(uint64_t flags)
{
    if (flags & O_PATH)
        return flags & O_NOFOLLOW ? USE_PASS : USE_PROBE;
    return ((flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC ? USE_WRITE : USE_READ) |
           (flags & O_CREAT ? TRY_CREATE : 0);
}

/* The argument after the path, which for an open says how. */
static unsigned tries_of(Held *held, const PathCall *call, uint64_t next)
{
    switch (call->kind) {
    case PATH_CALL_OPEN:
        return tries_of_open(next);
    case PATH_CALL_OPEN_HOW:
        return read_memory(held, next, &next, sizeof next) ? tries_of_open(next) : 0;
    case PATH_CALL_CREATE:
        return USE_WRITE | TRY_CREATE;
    case PATH_CALL_STAT:
        return call->flags >= 0 && held->args[call->flags] & AT_SYMLINK_NOFOLLOW ? USE_PASS
                                                                                 : USE_PROBE;
    case PATH_CALL_LSTAT:
        return USE_PASS;
    case PATH_CALL_EXECUTE:
        return USE_READ;
    case PATH_CALL_CHANGE:
        return USE_WRITE;
    case PATH_CALL_MKDIR:
        return USE_PROBE | TRY_CREATE;
    default:
        return TRY_NAME;
    }
}

static void note_call(Held *held, const PathCall *call)
{
    if (call->kind == PATH_CALL_CONNECT) {
        note_connection(held);
        return;
    }

    int step = call->folder < 0 ? 1 : 2;

    note_argument(held, call->folder, call->path, tries_of(held, call, held->args[call->path + 1]));
    if (call->kind == PATH_CALL_RENAME)
        note_argument(held, call->folder < 0 ? -1 : call->folder + step, call->path + step,
                      TRY_NAME);
}

bool call_reader_take(CallReader *reader)
{
    struct seccomp_notif request = {0};

    /* Either fails where the caller has been interrupted or has died. */
    if (ioctl(reader->listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
        return false;

    struct seccomp_notif_resp reply = {.id = request.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    const PathCall *call = path_call_find(request.data.nr);
    Held held = {reader, (pid_t)request.pid, request.data.args, false};

    if (call)
        note_call(&held, call);
    (void)ioctl(reader->listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
    return held.has_changed;
}
