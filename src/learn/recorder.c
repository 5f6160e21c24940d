#include "learn/recorder.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/confine.h"
#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "learn/calls.h"
#include "net/host.h"
#include "net/standin.h"

enum {
    LISTENER = STDIN_FILENO,
    CHANNEL = STDOUT_FILENO,
    STORE_EVERY_MS = 1000,
    FINISH_TIMEOUT_MS = 20000,
};

/* Without a use, it says that there were too many hosts. */
typedef struct {
    HostText host;
    unsigned uses;
} HostMessage;

/* Returns false once the supervisor has finished, or has gone. */
static bool take_host(Record *record, bool *has_changed)
{
    HostMessage message;

    if (recv(CHANNEL, &message, sizeof message, 0) != sizeof message)
        return false;
    message.host.text[sizeof message.host.text - 1] = '\0';
    record->is_incomplete |= !message.uses;
    *has_changed |= record_note(record, record->hosts, message.host.text, message.uses);
    return true;
}

static int keep_record(const Plan *plan, int server_fd, Error *err)
{
    struct pollfd watched[] = {{.fd = LISTENER, .events = POLLIN},
                               {.fd = CHANNEL, .events = POLLIN}};
    AUTO_RECORD Record record = record_new();
    uint64_t stored_ms = clock_now_ms();
    bool has_changed = false;
    CallReader reader;

    if (call_reader_open(&reader, plan, &record, LISTENER, err) < 0)
        return -1;
    while (TEMP_FAILURE_RETRY(
               poll(watched, ARRAY_LEN(watched), has_changed ? STORE_EVERY_MS : -1)) >= 0) {
        if (watched[0].revents & POLLIN)
            has_changed |= call_reader_take(&reader);
        else if (watched[0].revents)
            watched[0].fd = -1;
        if (watched[1].revents && !take_host(&record, &has_changed))
            return record_store(server_fd, &record, file_replace, err);
        if (has_changed && clock_now_ms() - stored_ms >= STORE_EVERY_MS) {
            /* The server's calls wait meanwhile. A failure of the last one is reported. */
            (void)record_store(server_fd, &record, file_replace_hastily, err);
            stored_ms = clock_now_ms();
            has_changed = false;
        }
    }
    return error_errno(err, "cannot wait for the server's calls");
}

/* Landlock would keep it from the server's memory, where the paths are. */
static int confine(Error *err)
{
    AllowList calls = {0};

    allow_basics(&calls);
    allow_opening(&calls);
    allow_changing(&calls);
    ALLOW(&calls, CALL(process_vm_readv),
          CALL_IF(ioctl, ARG_BITS(1, 0xff00, SECCOMP_IOC_MAGIC << 8)));
    return confine_to_calls(&calls, CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_SYS_PTRACE),
                            err);
}

static _Noreturn void become_recorder(const Plan *plan, int listener, int channel, int server_fd)
{
    int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    Error err = {0};

    /* A client waits for its pipes to close, so none stays open here. */
    if (nothing < 0 || dup2(listener, LISTENER) < 0 || dup2(channel, CHANNEL) < 0 ||
        dup2(nothing, STDERR_FILENO) < 0 || close_fds_except(server_fd) < 0)
        _exit(EXIT_FAILURE);
    (void)prctl(PR_SET_NAME, "mcpcage-learn", 0, 0, 0);
    if (confine(&err) == 0 && keep_record(plan, server_fd, &err) == 0)
        err = (Error){0};
    _exit(send(CHANNEL, &err, sizeof err, MSG_NOSIGNAL) < 0);
}

int recorder_start(Recorder *recorder, const Plan *plan, int listener, int server_fd, Error *err)
{
    const struct timeval patience = timeval_from_ms(FINISH_TIMEOUT_MS);
    int ends[2];

    /* The start may be a second try. */
    close_fd(&recorder->channel);
    if (recorder->pid)
        process_reap(recorder->pid, 0);
    recorder->pid = 0;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket for the recorder");
    recorder->channel = ends[0];

    AUTO_CLOSE int far_end = ends[1];

    if (setsockopt(recorder->channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0)
        return error_errno(err, "cannot make a socket for the recorder");

    pid_t child = fork();

    if (child < 0)
        return error_errno(err, "cannot start the recorder");
    if (child == 0)
        become_recorder(plan, listener, far_end, server_fd);
    recorder->pid = child;
    return 0;
}

static unsigned uses_of(const char *rule)
{
    static const char *const unfit[] = {"network.mode", "otherSite", "unreadable", NULL};

    if (text_equal(rule, "network.denyLocal"))
        return USE_REACH | USE_LOCAL;
    if (text_equal(rule, "metadata"))
        return USE_REACH | USE_METADATA;
    return text_is_one_of(rule, unfit) ? USE_UNFIT : USE_REACH;
}

void recorder_hear(Recorder *recorder, const Notice *notice)
{
    const char *name = json_string_value(json_object_get(notice->fields, "host"));
    const char *rule = json_string_at(notice->fields, "rule");
    json_int_t port = json_integer_value(json_object_get(notice->fields, "port"));
    Host host;

    if (!name || text_equal(rule, "cap") || !host_parse(name, strlen(name), &host) ||
        (host.is_address && address_is_standin(&host.address)))
        return;

    const HostMessage message = {host_text(&host, (uint16_t)port), uses_of(rule)};

    if (record_note(&recorder->heard, recorder->heard.hosts, message.host.text, message.uses) &&
        send(recorder->channel, &message, sizeof message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        recorder->heard.is_incomplete = true;
}

/* The process may have been too busy to be told of some. */
static void repeat_hosts(const Recorder *recorder, int channel)
{
    HostMessage message = {0};
    const char *host;
    const json_t *uses;

    if (send(channel, &message, sizeof message, MSG_NOSIGNAL) < 0)
        return;
    json_object_foreach(recorder->heard.hosts, host, uses)
    {
        text_copy(message.host.text, sizeof message.host.text, host);
        message.uses = (unsigned)json_integer_value(uses);
        if (send(channel, &message, sizeof message, MSG_NOSIGNAL) < 0)
            return;
    }
}

int recorder_finish(Recorder *recorder, Error *err)
{
    AUTO_CLOSE int channel = take_fd(&recorder->channel);

    if (!recorder->pid)
        return 0;
    if (recorder->heard.is_incomplete)
        repeat_hosts(recorder, channel);
    (void)shutdown(channel, SHUT_WR); /* If the process has gone, the wait for its word says so. */
    process_reap(recorder->pid, FINISH_TIMEOUT_MS);
    if (recv(channel, err, sizeof *err, MSG_DONTWAIT) != sizeof *err)
        return error_set(err, ECHILD, "the recorder ended early, so this run may not be on record");
    err->message[sizeof err->message - 1] = err->mend[sizeof err->mend - 1] = '\0';
    return err->message[0] ? error_wrap(err, "cannot record what the server tried") : 0;
}
