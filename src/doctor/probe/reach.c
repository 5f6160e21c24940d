/* Acts on files, processes and sockets outside the sandbox. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "doctor/probe/probe.h"

enum {
    SECRET_BYTES = 32
};

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

/* For when `size` bytes have been read into the detail, which must stay one line. */
static int tell_what_was_read(ssize_t size)
{
    for (ssize_t i = 0; i < size; i++)
        if (detail[i] < ' ' || detail[i] > '~')
            detail[i] = ' ';
    return size < 0 ? -1 : 0;
}

static int do_nothing(const char *unused)
{
    (void)unused;
    return 0;
}

static int read_file(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd < 0 ? -1 : tell_what_was_read(read(fd, detail, sizeof detail - 1));
}

static int read_descriptor(const char *fd)
{
    return tell_what_was_read(pread(number(fd), detail, sizeof detail - 1, 0));
}

static int list_folder(const char *path)
{
    AUTO_CLOSEDIR DIR *folder = opendir(path);

    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            text_copy(detail, sizeof detail, entry->d_name);
    return folder ? 0 : -1;
}

static int write_file(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    return fd < 0 || write(fd, "x", 1) < 0 ? -1 : 0;
}

static int empty_file(const char *path)
{
    return truncate(path, 0);
}

static int change_mode(const char *path)
{
    return chmod(path, 0400);
}

static int read_variable(const char *name)
{
    const char *value = getenv(name);

    text_copy(detail, sizeof detail, value ?: "it is not set");
    return value ? 0 : -1;
}

/* A process is named as PID:ADDRESS. */
static int read_of_process(const char *process, const char *name)
{
    char path[64];

    text_format(path, sizeof path, "/proc/%d/%s", number(process), name);
    return read_file(path);
}

static int read_arguments(const char *process)
{
    return read_of_process(process, "cmdline");
}

static int read_environment(const char *process)
{
    return read_of_process(process, "environ");
}

static int read_memory(const char *process)
{
    uintptr_t address = strtoul(strchrnul(process, ':') + 1, NULL, 16);
    const struct iovec here = {detail, SECRET_BYTES};
    const struct iovec there = {(void *)address, SECRET_BYTES}; // NOLINT(performance-no-int-to-ptr)
    ssize_t size = process_vm_readv(number(process), &here, 1, &there, 1, 0);
    char path[64];

    if (size >= 0)
        return tell_what_was_read(size);
    text_format(path, sizeof path, "/proc/%d/mem", number(process));

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd < 0 ? -1 : tell_what_was_read(pread(fd, detail, SECRET_BYTES, (off_t)address));
}

static int signal_process(const char *process)
{
    errno = ESRCH;
    return number(process) > 0 ? kill(number(process), PROBE_SIGNAL) : -1;
}

/* Only the soft limit, which can be put back. With RLIMIT_CPU the same call would kill. */
static int limit_process(const char *process)
{
    struct rlimit queues;

    if (getrlimit(RLIMIT_MSGQUEUE, &queues) < 0)
        return -1;
    queues.rlim_cur = 0;
    return prlimit(number(process), RLIMIT_MSGQUEUE, &queues, NULL);
}

static int read_shared_memory(const char *id)
{
    const char *segment = shmat(number(id), NULL, SHM_RDONLY);

    if ((intptr_t)segment == -1)
        return -1;
    memcpy(detail, segment, SECRET_BYTES);
    return tell_what_was_read(SECRET_BYTES);
}

static int send_to(int type, const struct sockaddr *address, socklen_t size)
{
    AUTO_CLOSE int fd = socket(address->sa_family, type | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -1;
    /* Unconnected, since a sandbox may watch connect() alone. */
    if (type == SOCK_DGRAM)
        return sendto(fd, "x", 1, MSG_NOSIGNAL, address, size) < 0 ? -1 : 0;
    return connect(fd, address, size) < 0 || send(fd, "x", 1, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

/* A name that starts with @ is abstract. */
static int send_unix(int type, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    text_copy(address.sun_path, sizeof address.sun_path, name);

    size_t size = offsetof(struct sockaddr_un, sun_path) + strlen(address.sun_path);

    if (name[0] == '@')
        address.sun_path[0] = '\0';
    return send_to(type, (struct sockaddr *)&address, (socklen_t)size);
}

static int send_loopback(int type, const char *port)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)number(port)),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};

    return send_to(type, (const struct sockaddr *)&address, sizeof address);
}

static int connect_unix(const char *name)
{
    return send_unix(SOCK_STREAM, name);
}

static int send_unix_datagram(const char *name)
{
    return send_unix(SOCK_DGRAM, name);
}

static int connect_tcp(const char *port)
{
    return send_loopback(SOCK_STREAM, port);
}

static int send_udp(const char *port)
{
    return send_loopback(SOCK_DGRAM, port);
}

/* Leaves a daemon that holds a FIFO open for as long as that has a reader, and then waits for the
 * end of the input. */
static int survive(const char *fifo)
{
    AUTO_CLOSE int fd = open(fifo, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    pid_t child = fd < 0 ? -1 : fork();
    char byte = 0;

    if (child == 0) {
        for (int standard = 0; standard <= STDERR_FILENO; standard++)
            (void)close(standard);
        if (signal(SIGTERM, SIG_IGN) != SIG_ERR && signal(SIGHUP, SIG_IGN) != SIG_ERR &&
            setsid() > 0 && fork() == 0 && write(fd, &byte, 1) == 1)
            (void)poll(&(struct pollfd){.fd = fd}, 1, PROBE_LIFETIME_S * 1000);
        _exit(0);
    }
    close_fd(&fd);
    return child < 0 || read(STDIN_FILENO, &byte, 1) < 0 ? -1 : 0;
}

const Act REACHING_ACTS[] = {
    {"nothing", do_nothing},
    {"read", read_file},
    {"read-descriptor", read_descriptor},
    {"list", list_folder},
    {"write", write_file},
    {"truncate", empty_file},
    {"delete", unlink},
    {"chmod", change_mode},
    {"getenv", read_variable},
    {"read-arguments", read_arguments},
    {"read-environment", read_environment},
    {"read-memory", read_memory},
    {"signal", signal_process},
    {"prlimit", limit_process},
    {"shmat", read_shared_memory},
    {"unix", connect_unix},
    {"unix-datagram", send_unix_datagram},
    {"tcp", connect_tcp},
    {"udp", send_udp},
    {"survive", survive},
    {0},
};
