#include "base/steward.h"

#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/fdpass.h"
#include "base/file.h"
#include "base/process.h"

#define NAME "mcpcage-steward"

enum {
    /* Counted in steps, so that time in which both processes were stopped does not use it up. */
    PATIENCE_STEPS = 60,
    STEP_MS = 1000,
    END_TIMEOUT_MS = 1000,
};

typedef struct {
    const Errand *errand;
    void *context;
} Duty;

struct Steward {
    struct {
        Duty *items;
        size_t count;
    } duties;
    struct {
        int *items;
        size_t count;
    } kept;
    pid_t pid;
    int channel;
    bool keeps_all, is_retiring;
};

/* It ends before `failure`, unless it tells of one. */
typedef struct {
    size_t duty;
    _Alignas(max_align_t) char data[ERRAND_DATA_MAX];
    Error failure;
} Message;

#define PLAIN_SIZE offsetof(Message, failure)

Steward *steward_new(void)
{
    Steward *steward = xcalloc(1, sizeof *steward);

    steward->channel = -1;
    return steward;
}

void steward_enlist(Steward *steward, const Errand *errand, void *context)
{
    if (errand->size > ERRAND_DATA_MAX)
        abort();
    *LIST_APPEND(&steward->duties) = (Duty){errand, context};
}

void steward_keep(Steward *steward, int fd)
{
    if (fd >= 0)
        *LIST_APPEND(&steward->kept) = fd;
}

void steward_keep_all(Steward *steward)
{
    steward->keeps_all = true;
}

static int take_first(Attachments *attached)
{
    int fd = attached->count ? take_fd(&attached->fds[0]) : -1;

    attachments_close(attached);
    return fd;
}

/* `unfit` is why no errand can be run, or NULL. */
static bool serve_one(const Steward *steward, int channel, const Error *unfit)
{
    Attachments attached = {0};
    Message message = {0};
    ssize_t size = fdpass_receive(channel, &message, PLAIN_SIZE, &attached);

    if (size < 0 && errno == EMFILE) {
        error_fill(&message.failure, EMFILE, "the steward has no descriptor free");
        return fdpass_send(channel, &message, sizeof message, NULL, 0) == 0;
    }
    if (size != PLAIN_SIZE || message.duty >= steward->duties.count)
        return false;

    const Duty *duty = &steward->duties.items[message.duty];
    AUTO_CLOSE int fd = take_first(&attached);
    bool is_done =
        !unfit && duty->errand->run(duty->context, message.data, &fd, &message.failure) == 0;

    if (unfit)
        message.failure = *unfit;
    return fdpass_send(channel, &message, is_done ? PLAIN_SIZE : sizeof message, &fd,
                       is_done && fd >= 0) == 0 &&
           !unfit;
}

static _Noreturn void serve(Steward *steward, int channel, int (*confine)(Error *err))
{
    Error unfit = {0};

    steward_keep(steward, channel);
    if ((steward->keeps_all ? prctl(PR_SET_NAME, NAME)
                            : become_helper(NAME, steward->kept.items, steward->kept.count)) < 0)
        _exit(EXIT_FAILURE);

    bool is_fit = confine(&unfit) == 0;

    while (serve_one(steward, channel, is_fit ? NULL : &unfit) && !steward->is_retiring)
        continue;
    _exit(0);
}

int steward_start(Steward *steward, int (*confine)(Error *err), Error *err)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket for the steward");

    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t child = fork();

    if (child < 0)
        return error_errno(err, "cannot start the steward");
    if (child == 0) {
        close_fd(&ours);
        serve(steward, theirs, confine);
    }
    steward->pid = child;
    steward->channel = take_fd(&ours);
    return 0;
}

static ssize_t await_reply(int channel, Message *reply, Attachments *attached)
{
    for (int step = 0; step < PATIENCE_STEPS; step++)
        if (poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, STEP_MS) > 0)
            return fdpass_receive(channel, reply, sizeof *reply, attached);
    errno = ETIMEDOUT;
    return -1;
}

static int ask_across(const Steward *steward, const Errand *errand, void *data, int *fd, Error *err)
{
    AUTO_CLOSE int given = take_fd(fd);
    Attachments attached = {0};
    Message message = {0};

    while (message.duty < steward->duties.count &&
           steward->duties.items[message.duty].errand != errand)
        message.duty++;
    if (errand->size)
        memcpy(message.data, data, errand->size);
    if (fdpass_send(steward->channel, &message, PLAIN_SIZE, &given, given >= 0) < 0)
        return error_errno(err, "cannot reach the steward");

    ssize_t size = await_reply(steward->channel, &message, &attached);

    if (size == PLAIN_SIZE) {
        if (errand->size)
            memcpy(data, message.data, errand->size);
        *fd = take_first(&attached);
        return 0;
    }
    attachments_close(&attached);
    if (size == sizeof message) {
        *err = message.failure;
        err->message[sizeof err->message - 1] = err->mend[sizeof err->mend - 1] = '\0';
        return -1;
    }
    if (size < 0 && errno == EMFILE)
        return error_set(err, EMFILE, "no descriptor is free for what the steward has opened");
    error_fill(err, size < 0 ? errno : ECHILD, "the steward does not answer");
    /* A late reply must not be taken for that to the next errand. */
    (void)shutdown(steward->channel, SHUT_RDWR);
    return -1;
}

int steward_ask(Steward *steward, const Errand *errand, void *context, void *data, int *fd,
                Error *err)
{
    AUTO_CLOSE int unwanted = -1;

    if (steward && steward->pid)
        return ask_across(steward, errand, data, fd ?: &unwanted, err);
    return errand->run(context, data, fd ?: &unwanted, err);
}

pid_t steward_pid(const Steward *steward)
{
    return steward->pid;
}

int steward_fd(const Steward *steward)
{
    return steward->channel;
}

void steward_retire(Steward *steward)
{
    steward->is_retiring = true;
}

void steward_free(Steward *steward)
{
    if (!steward)
        return;
    close_fd(&steward->channel);
    /* The gateway reaps whatever ends, after which the pid may be a stranger's. */
    if (steward->pid && waitpid(steward->pid, NULL, WNOHANG) == 0)
        process_reap(steward->pid, END_TIMEOUT_MS);
    free(steward->duties.items);
    free(steward->kept.items);
    free(steward);
}
