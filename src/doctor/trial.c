#include "doctor/trial.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exit_code.h"
#include "base/process.h"
#include "base/text.h"

enum {
    END_TIMEOUT_MS = 15000
};

static _Noreturn void become(const StrList *argv, const StrList *env, const char *folder,
                             const int stdio[3])
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (dup2(stdio[fd], fd) < 0)
            _exit(EXIT_CANNOT_RUN);
    if (chdir(folder) == 0)
        execve(argv->items[0], argv->items, env->items);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", argv->items[0], strerror(errno));
    _exit(EXIT_CANNOT_RUN);
}

int trial_start(const StrList *argv, const StrList *env, const char *folder, Trial **ret,
                Error *err)
{
    AUTO_TRIAL Trial *trial = xcalloc(1, sizeof *trial);
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    int errors[2] = {-1, -1};
    pid_t child = -1;

    /* The input is a socket, so that writing to it raises no SIGPIPE. */
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input) == 0 &&
        pipe2(output, O_CLOEXEC) == 0 && pipe2(errors, O_CLOEXEC) == 0)
        child = fork();
    if (child == 0)
        become(argv, env, folder, (int[]){input[1], output[1], errors[1]});
    trial->input = input[0];
    trial->output.fd = output[0];
    trial->errors.fd = errors[0];
    close_fd(&input[1]);
    close_fd(&output[1]);
    close_fd(&errors[1]);
    if (child < 0)
        return error_errno(err, "cannot start %s", argv->items[0]);
    trial->pid = child;
    *ret = TAKE_PTR(trial);
    return 0;
}

void trial_send(const Trial *trial, const char *text)
{
    /* Where it has gone, what it left behind says why. */
    (void)send(trial->input, text, strlen(text), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void capture(Capture *stream)
{
    char spill[4096];
    size_t room = sizeof stream->text - 1 - stream->size;
    ssize_t size = room ? read(stream->fd, stream->text + stream->size, room)
                        : read(stream->fd, spill, sizeof spill);

    if (size <= 0)
        close_fd(&stream->fd);
    else if (room)
        stream->size += (size_t)size;
}

/* Takes what output there is, or waits for some. False where the deadline came first, or `end_fd`
 * became readable. */
static bool pump(Trial *trial, int end_fd, uint64_t deadline)
{
    uint64_t now = clock_now_ms();
    struct pollfd watched[] = {{.fd = trial->output.fd, .events = POLLIN},
                               {.fd = trial->errors.fd, .events = POLLIN},
                               {.fd = end_fd, .events = POLLIN}};

    if (now >= deadline ||
        TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), (int)(deadline - now))) <= 0)
        return false;
    if (watched[0].revents)
        capture(&trial->output);
    if (watched[1].revents)
        capture(&trial->errors);
    return watched[0].revents || watched[1].revents;
}

char *trial_next_line(Trial *trial)
{
    const char *start = trial->output.text + trial->lines_taken;
    uint64_t deadline = clock_now_ms() + TRIAL_PATIENCE_MS;

    while (!strchr(start, '\n'))
        if (!trial->pid || trial->output.fd < 0 || !pump(trial, -1, deadline))
            return NULL;

    size_t length = strcspn(start, "\n");

    trial->lines_taken += length + 1;
    return xstrndup(start, length);
}

static bool can_speak(const Trial *trial)
{
    return trial->output.fd >= 0 || trial->errors.fd >= 0;
}

void trial_finish(Trial *trial, int timeout_ms)
{
    if (!trial->pid)
        return;

    AUTO_CLOSE int ended = process_open(trial->pid);
    uint64_t deadline = clock_now_ms() + (uint64_t)timeout_ms;
    int status = 0;

    /* An old container's filter may refuse pidfds. The end of its output must do then. */
    while ((ended >= 0 || can_speak(trial)) && pump(trial, ended, deadline))
        continue;
    if (waitpid(trial->pid, &status, ended >= 0 || can_speak(trial) ? WNOHANG : 0) == trial->pid) {
        trial->status =
            WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
    } else {
        trial->status = -1;
        process_reap(trial->pid, 0);
    }
    trial->pid = 0;
}

void trial_await_silence(Trial *trial)
{
    uint64_t deadline = clock_now_ms() + END_TIMEOUT_MS;

    while (can_speak(trial) && pump(trial, -1, deadline))
        continue;
}

/* Warnings come before a refusal, and begin as it does: with the server's name. */
static const char *last_message(const char *first)
{
    size_t name_length = strcspn(first, ":\n");
    AUTO_FREE char *start = xasprintf("\nmcpcage: %.*s: ", (int)name_length, first);
    const char *last = first;

    for (const char *next; (next = strstr(last, start));)
        last = strchr(next, ' ') + 1;
    return last;
}

char *trial_complaint(const Trial *trial)
{
    static const char prefix[] = "mcpcage: ";
    const char *text = trial->errors.text + strspn(trial->errors.text, " \n");

    if (trial->status < 0)
        return xstrdup("it did not end in time");
    if (!*text)
        return xasprintf("it ended with status %d", trial->status);
    if (text_starts_with(text, prefix))
        text = last_message(text + strlen(prefix));
    return xstrndup(text, strcspn(text, "\n"));
}

void trial_free(Trial **trial)
{
    if (!*trial)
        return;
    close_fd(&(*trial)->input);
    trial_finish(*trial, END_TIMEOUT_MS);
    close_fd(&(*trial)->output.fd);
    close_fd(&(*trial)->errors.fd);
    free(TAKE_PTR(*trial));
}
