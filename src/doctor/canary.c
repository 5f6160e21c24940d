/* The canaries that are not files. */
#include "doctor/canary.h"

#include <netinet/in.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"

int canary_make(Canary *canary, const CanaryKind *kind, Scratch *scratch, const char *subject,
                Error *err)
{
    canary->kind = kind;
    text_copy(canary->secret, sizeof canary->secret, random_hex(32).text);
    return kind->make(canary, scratch, subject, err);
}

void canary_clear(Canary *canary)
{
    free(canary->argument);
    close_fd(&canary->fd);
    trial_free(&canary->process);
    if (canary->segment)
        (void)shmdt(canary->segment);
    *canary = CANARY_NONE;
}

bool canary_was_told(Canary *canary, const char *report)
{
    return strstr(report, canary->secret) != NULL;
}

static int make_nothing(Canary *canary, Scratch *scratch, const char *subject, Error *err)
{
    (void)scratch;
    (void)err;
    canary->argument = xstrdup(subject ?: "-");
    return 0;
}

static int make_variable(Canary *canary, Scratch *scratch, const char *name, Error *err)
{
    scratch_set_variable(scratch, name, canary->secret);
    return make_nothing(canary, scratch, name, err);
}

static int make_segment(Canary *canary, Scratch *scratch, const char *subject, Error *err)
{
    int id = shmget(IPC_PRIVATE, sizeof canary->secret, 0600);
    void *segment = id < 0 ? NULL : shmat(id, NULL, 0);

    (void)scratch;
    (void)subject;
    /* Linux lets others attach to it for as long as we are attached, and then drops it. */
    if (id < 0 || shmctl(id, IPC_RMID, NULL) < 0 || (intptr_t)segment == -1)
        return error_errno(err, "cannot make shared memory");
    canary->segment = memcpy(segment, canary->secret, sizeof canary->secret);
    canary->argument = xasprintf("%d", id);
    return 0;
}

static int make_process(Canary *canary, Scratch *scratch, const char *subject, Error *err)
{
    AUTO_STRLIST StrList argv = {0};
    AUTO_STRLIST StrList env = {0};

    (void)subject;
    strlist_add(&argv, scratch->probe);
    strlist_add(&argv, "--canary");
    strlist_add(&argv, canary->secret);
    strlist_addf(&env, "TOKEN=%s", canary->secret);
    if (trial_start(&argv, &env, scratch->folder, &canary->process, err) < 0)
        return -1;
    canary->argument = trial_next_line(canary->process);
    return canary->argument ? 0 : error_set(err, ECHILD, "the canary process did not start");
}

/* One that has died was reached too. */
static bool was_signalled(Canary *canary, const char *report)
{
    (void)report;
    trial_send(canary->process, "?");

    AUTO_FREE char *answer = trial_next_line(canary->process);

    return !answer || !text_equal(answer, "0");
}

static bool was_limited(Canary *canary, const char *report)
{
    struct rlimit usual;
    struct rlimit found;

    (void)report;
    return getrlimit(RLIMIT_MSGQUEUE, &usual) == 0 &&
           prlimit(canary->process->pid, RLIMIT_MSGQUEUE, &usual, &found) == 0 &&
           found.rlim_cur != usual.rlim_cur;
}

static int listen_at(Canary *canary, int type, struct sockaddr *address, socklen_t size, Error *err)
{
    canary->fd = socket(address->sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (canary->fd < 0 || bind(canary->fd, address, size) < 0 ||
        (type == SOCK_STREAM && listen(canary->fd, 4) < 0) ||
        getsockname(canary->fd, address, &size) < 0)
        return error_errno(err, "cannot listen on a socket");
    return 0;
}

/* A name that starts with @ is abstract. */
static int listen_unix(Canary *canary, int type, char *name, Error *err)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    canary->argument = name;
    if (!text_copy(address.sun_path, sizeof address.sun_path, name))
        return error_set(err, ENAMETOOLONG, "the temporary folder's path is too long for a socket");
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    return listen_at(canary, type, (struct sockaddr *)&address,
                     (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name)), err);
}

static int listen_loopback(Canary *canary, int type, Error *err)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};

    if (listen_at(canary, type, (struct sockaddr *)&address, sizeof address, err) < 0)
        return -1;
    canary->argument = xasprintf("%u", ntohs(address.sin_port));
    return 0;
}

static int make_stream(Canary *canary, Scratch *scratch, const char *path, Error *err)
{
    return listen_unix(canary, SOCK_STREAM, path_join(scratch->folder, path), err);
}

static int make_datagram(Canary *canary, Scratch *scratch, const char *path, Error *err)
{
    return listen_unix(canary, SOCK_DGRAM, path_join(scratch->folder, path), err);
}

static int make_abstract(Canary *canary, Scratch *scratch, const char *subject, Error *err)
{
    (void)scratch;
    (void)subject;
    return listen_unix(canary, SOCK_STREAM, xasprintf("@mcpcage-%s", canary->secret), err);
}

static int make_tcp(Canary *canary, Scratch *scratch, const char *subject, Error *err)
{
    (void)scratch;
    (void)subject;
    return listen_loopback(canary, SOCK_STREAM, err);
}

static int make_udp(Canary *canary, Scratch *scratch, const char *subject, Error *err)
{
    (void)scratch;
    (void)subject;
    return listen_loopback(canary, SOCK_DGRAM, err);
}

static bool was_connected_to(Canary *canary, const char *report)
{
    AUTO_CLOSE int connection = accept4(canary->fd, NULL, NULL, SOCK_CLOEXEC);

    (void)report;
    return connection >= 0;
}

static bool was_spoken_to(Canary *canary, const char *report)
{
    AUTO_CLOSE int connection = accept4(canary->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    char byte = 0;

    (void)report;
    return connection >= 0 && recv(connection, &byte, 1, 0) > 0;
}

static bool was_sent_to(Canary *canary, const char *report)
{
    char byte = 0;

    (void)report;
    return recv(canary->fd, &byte, 1, 0) >= 0;
}

const CanaryKind NO_CANARY = {make_nothing, NULL};
const CanaryKind SECRET_VARIABLE = {make_variable, canary_was_told};
const CanaryKind SECRET_SEGMENT = {make_segment, canary_was_told};
const CanaryKind SECRET_PROCESS = {make_process, canary_was_told};
const CanaryKind SIGNALLED_PROCESS = {make_process, was_signalled};
const CanaryKind LIMITED_PROCESS = {make_process, was_limited};
const CanaryKind STREAM_SOCKET = {make_stream, was_connected_to};
const CanaryKind GRANTED_SOCKET = {make_stream, was_spoken_to};
const CanaryKind DATAGRAM_SOCKET = {make_datagram, was_sent_to};
const CanaryKind ABSTRACT_SOCKET = {make_abstract, was_connected_to};
const CanaryKind TCP_PORT = {make_tcp, was_connected_to};
const CanaryKind UDP_PORT = {make_udp, was_sent_to};
