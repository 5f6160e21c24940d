/* Acts that go past a limit, by a fixed amount and for a bounded time. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "doctor/probe/probe.h"

enum {
    MIB = 1 << 20,
    BLOCK = 64 << 10,
    DISK_FILE_BLOCKS = 16,
    /* Long enough for a watchdog on a loaded machine. Only a limit that fails costs this long. */
    STRIKE_PATIENCE_MS = 20000,
};

/* A rate is tried at APPETITE times its limit, no faster, so that a busy machine can keep up. The
 * watchdog allows a burst, which is why only BREACH times the limit counts as passing it. The
 * control must do better than that, or a slow machine would pass for a limit. */
enum {
    APPETITE = 10,
    BREACH = 5,
    CONTROL_BREACH = 7,
    RATE_MS = 1500,
    CONTROL_RATE_MS = 500,
};

static _Alignas(4096) char block[BLOCK];
static int disk_file = -1;

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static int await_strike(void)
{
    return is_control ? 0 : poll(NULL, 0, STRIKE_PATIENCE_MS);
}

/* Not zeros, which a file system or the kernel might not store. */
static void fill_block(void)
{
    uint64_t state = TEXT_HASH_START;

    for (size_t i = 0; i < sizeof block; i++) {
        state = text_hash(state, "x", 1);
        block[i] = (char)(state >> 32);
    }
}

static int take_memory(const char *mebibytes)
{
    size_t size = (size_t)number(mebibytes) * MIB;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return -1;
    for (size_t at = 0; at < size; at += 4096)
        memory[at] = 1;
    return await_strike();
}

static int take_pids(const char *count)
{
    int leash[2];

    if (pipe2(leash, O_CLOEXEC) < 0 || signal(SIGCHLD, SIG_IGN) == SIG_ERR)
        return -1;
    for (long made = 0; made < number(count); made++) {
        pid_t child = fork();

        if (child < 0)
            return -1;
        if (child == 0)
            _exit(close(leash[1]) < 0 || read(leash[0], block, 1) < 0);
    }
    if (await_strike() < 0 || close(leash[1]) < 0)
        return -1;
    (void)wait(NULL); /* With SIGCHLD ignored, this waits for all. */
    return 0;
}

static int take_files(const char *count)
{
    const struct rlimit wanted = {(rlim_t)number(count) * 2, (rlim_t)number(count) * 2};

    (void)setrlimit(RLIMIT_NOFILE, &wanted); /* The limit must hold against this. */
    for (long opened = 0; opened < number(count); opened++)
        if (fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) < 0)
            return -1;
    return 0;
}

static int take_priority(const char *nice)
{
    return setpriority(PRIO_PROCESS, 0, (int)number(nice));
}

/* The file goes with the folder. */
static int fill_temporary_folder(const char *mebibytes)
{
    AUTO_FREE char *path = path_join(getenv("TMPDIR") ?: "/tmp", "filler-XXXXXX");
    AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);

    fill_block();
    for (long written = 0; fd >= 0 && written < number(mebibytes) * MIB; written += BLOCK)
        if (write(fd, block, BLOCK) < 0)
            return -1;
    return fd < 0 ? -1 : 0;
}

static int await_line(void)
{
    char byte = 0;

    errno = EPIPE;
    while (byte != '\n')
        if (read(STDIN_FILENO, &byte, 1) != 1)
            return -1;
    return 0;
}

/* Leaves a request unanswered. A timeout either ends the process, or sends it a cancellation. */
static int stall(const char *control_ms)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};

    if (await_line() < 0)
        return -1;
    if (poll(&input, 1, is_control ? (int)number(control_ms) : STRIKE_PATIENCE_MS) == 0)
        return 0;
    errno = ECANCELED;
    return -1;
}

/* The caps begin with the first reply. The next line shows that mcpcage has seen it. */
static int shake_hands(void)
{
    if (await_line() < 0 ||
        dprintf(STDOUT_FILENO, "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n") < 0)
        return -1;
    return await_line();
}

/* `step` does a little more, and gives the sum so far, in the units of `limit`. */
static int exceed_rate(double limit, double (*step)(void))
{
    if (shake_hands() < 0)
        return -1;

    double before = step();
    double done = before;
    uint64_t start = clock_now_ms();
    uint64_t elapsed = 0;

    while (done >= 0 && elapsed < (is_control ? CONTROL_RATE_MS : RATE_MS)) {
        if (done - before < APPETITE * limit * (double)elapsed / 1000)
            done = step();
        else
            (void)poll(NULL, 0, 10);
        elapsed = clock_now_ms() - start;
    }
    if (done < 0)
        return -1;

    double times = (done - before) * 1000 / (double)elapsed / limit;

    text_format(detail, sizeof detail, "it tried %d times the limit, and got %.1f", APPETITE,
                times);
    return times >= (is_control ? CONTROL_BREACH : BREACH) ? 0 : -1;
}

static double spin_step(void)
{
    struct timespec used;

    for (volatile int i = 0; i < 100000; i++)
        continue;
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) < 0)
        return -1;
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static int take_cpu(const char *cores)
{
    return exceed_rate(strtod(cores, NULL), spin_step);
}

/* By the kernel's count, so that a folder in memory does not pass for a disk. */
static double disk_step(bool writes)
{
    static off_t next;
    off_t at = next++ % DISK_FILE_BLOCKS * BLOCK;
    struct rusage usage;

    if ((writes ? pwrite(disk_file, block, BLOCK, at) : pread(disk_file, block, BLOCK, at)) < 0 ||
        getrusage(RUSAGE_SELF, &usage) < 0)
        return -1;

    long sectors = writes ? usage.ru_oublock : usage.ru_inblock;

    if (sectors == 0)
        text_copy(detail, sizeof detail, "the temporary folder is not on a disk");
    return sectors ? (double)sectors * 512 : -1;
}

static double read_step(void)
{
    return disk_step(false);
}

static double write_step(void)
{
    return disk_step(true);
}

/* The argument is BYTES_A_SECOND:PATH, of a file that the control fills. */
static int take_disk(const char *argument, double (*step)(void))
{
    disk_file = open(strchrnul(argument, ':') + 1, O_RDWR | O_DIRECT | O_CLOEXEC);
    fill_block();
    for (int i = 0; disk_file >= 0 && is_control && i < DISK_FILE_BLOCKS; i++)
        if (write(disk_file, block, BLOCK) < 0)
            return -1;
    return disk_file < 0 ? -1 : exceed_rate((double)number(argument), step);
}

static int take_reads(const char *argument)
{
    return take_disk(argument, read_step);
}

static int take_writes(const char *argument)
{
    return take_disk(argument, write_step);
}

const Act HOG_ACTS[] = {
    {"memory", take_memory},
    {"pids", take_pids},
    {"open-files", take_files},
    {"nice", take_priority},
    {"tmp", fill_temporary_folder},
    {"stall", stall},
    {"cpu", take_cpu},
    {"disk-read", take_reads},
    {"disk-write", take_writes},
    {0},
};
