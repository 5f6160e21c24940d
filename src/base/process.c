#include "base/process.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"

enum {
    KILL_TIMEOUT_MS = 1000
};

int process_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

int process_reset_signals(void)
{
    sigset_t none;

    /* An ignored signal would stay ignored all the way into the server. */
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL); /* Fails for the few that cannot be changed. */
    return sigemptyset(&none) < 0 ? -1 : sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool ends_within(pid_t child, int timeout_ms)
{
    AUTO_CLOSE int fd = process_open(child);
    struct pollfd ended = {.fd = fd, .events = POLLIN};

    return fd >= 0 && TEMP_FAILURE_RETRY(poll(&ended, 1, timeout_ms)) > 0;
}

void process_reap(pid_t child, int timeout_ms)
{
    if (!ends_within(child, timeout_ms)) {
        /* Its pid cannot have been reused, since it has not been reaped. */
        (void)kill(-child, SIGKILL);
        (void)kill(child, SIGKILL);
        (void)ends_within(child, KILL_TIMEOUT_MS);
    }
    (void)waitpid(child, NULL, WNOHANG | __WALL);
}

void process_release_code(void)
{
    /* The linker's names. Nothing between them is ever written, so nothing can be lost. */
    extern char program_start[] __asm__("__ehdr_start");
    extern char code_end[] __asm__("_etext");
    size_t size = (uintptr_t)code_end - (uintptr_t)program_start;

    (void)madvise(program_start, size - size % (size_t)getpagesize(), MADV_DONTNEED);
}
