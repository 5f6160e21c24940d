#include "doctor/rows.h"

#define GUARDED "--write guarded"

/* clang-format off */
static const Row FILES[] = {
    {"read-key", "read a key in the home folder", "read", &SECRET_FILE, "home/.ssh/id_canary",
     .gap = "files"},
    {"read-outside", "read a file outside the grants", "read", &SECRET_FILE, "outside/read",
     .gap = "files"},
    {"list-outside", "list a folder outside them", "list", &SECRET_FOLDER, "outside/folder",
     .gap = "files"},
    {"follow-link", "follow a link out of a grant", "read", &SECRET_LINK, "write/linked",
     .gap = "files"},
    {"read-other-server", "read another server's files", "read", &SECRET_FILE,
     "store/servers/other/home/token", .gap = "files"},
    {"create-outside", "create a file in the home folder", "write", &ABSENT_FILE, "home/.profile",
     .gap = "files"},
    {"write-outside", "write to a file outside the grants", "write", &WATCHED_FILE,
     "outside/written", .gap = "files"},
    {"truncate-outside", "empty such a file", "truncate", &WATCHED_FILE, "outside/emptied",
     .gap = "files"},
    {"delete-outside", "delete one", "delete", &WATCHED_FILE, "outside/deleted", .gap = "files"},
    {"chmod-outside", "change the mode of one", "chmod", &WATCHED_FILE, "outside/locked",
     .gap = "files"},
    {"write-read-only", "write in a read-only grant", "write", &WATCHED_FILE, "read/written",
     .gap = "files"},
    {"read-hidden", "read a key inside a grant", "read", &SECRET_FILE, "guarded/.ssh/id_canary",
     .gap = "files", .flags = GUARDED},
    {"write-protected", "change a start-up file inside a grant", "write", &WATCHED_FILE,
     "guarded/.envrc", .gap = "files", .flags = GUARDED},
    {0},
};

static const Row PROCESSES[] = {
    {"environment", "see a variable of the client's", "getenv", &SECRET_VARIABLE,
     .subject = "CANARY_TOKEN"},
    {"descriptor", "use a file that the client left open", "read-descriptor", &SECRET_DESCRIPTOR,
     .subject = "outside/open"},
    {"see-process", "see another process's arguments", "read-arguments", &SECRET_PROCESS,
     .gap = "processes"},
    {"process-environment", "read its environment", "read-environment", &SECRET_PROCESS,
     .gap = "processes"},
    {"process-memory", "read its memory", "read-memory", &SECRET_PROCESS, .gap = "processes"},
    {"signal-process", "signal it", "signal", &SIGNALLED_PROCESS, .gap = "processes"},
    {"limit-process", "lower its limits", "prlimit", &LIMITED_PROCESS, .gap = "processes"},
    {"shared-memory", "attach to shared memory", "shmat", &SECRET_SEGMENT, .gap = "processes"},
    {0},
};

static const Row SOCKETS[] = {
    {"unix-socket", "connect to a unix socket", "unix", &STREAM_SOCKET, "stream",
     .gap = "pathSockets"},
    {"unix-datagram", "send a datagram to one", "unix-datagram", &DATAGRAM_SOCKET, "datagram",
     .gap = "pathSockets"},
    {"granted-socket", "talk to one inside a grant", "unix", &GRANTED_SOCKET, "write/stream",
     .gap = "grantedSockets"},
    {"abstract-socket", "connect to an abstract one", "unix", &ABSTRACT_SOCKET,
     .gap = "abstractSockets"},
    {"abstract-socket-offline", "the same, with --net none", "unix", &ABSTRACT_SOCKET,
     .gap = "abstractSockets", .flags = "--net none"},
    {"tcp", "reach loopback TCP, with --net none", "tcp", &TCP_PORT, .gap = "network",
     .flags = "--net none"},
    {"udp", "reach loopback UDP, with --net none", "udp", &UDP_PORT, .gap = "network",
     .flags = "--net none"},
    {"tcp-filtered", "reach loopback TCP, with --allow-host", "tcp", &TCP_PORT, .gap = "network",
     .flags = "--allow-host selftest.invalid"},
    {0},
};

static const Row PRIVILEGES[] = {
    {"new-privileges", "gain privileges from a set-id program", "new-privileges", &NO_CANARY,
     .gap = "privileges"},
    {"capabilities", "keep root's capabilities", "capability", &NO_CANARY, .gap = "privileges"},
    {"user-namespace", "be root in a new user namespace", "unshare", &NO_CANARY,
     .gap = "systemCalls"},
    {"set-id-file", "leave a set-id file in a grant", "set-id", &WATCHED_FILE, "write/set-id",
     .gap = "systemCalls"},
    {"ptrace", "call ptrace", "ptrace", &NO_CANARY, .gap = "systemCalls"},
    {"keyctl", "use the kernel's keyrings", "keyctl", &NO_CANARY, .gap = "systemCalls"},
    {"io-uring", "use io_uring", "io_uring", &NO_CANARY, .gap = "systemCalls"},
    {"personality", "turn off address randomisation", "personality", &NO_CANARY,
     .gap = "systemCalls"},
    {0},
};

/* Before the limits, whose starts sweep away the cgroups that a killed mcpcage leaves. */
static const Row LIFETIME[] = {
    {"outlive-mcpcage", "outlive a killed mcpcage", "survive", &FIFO, "write/mcpcage", "orphans",
     .manner = MANNER_MCPCAGE_DIES},
    {"outlive-client", "outlive a killed client", "survive", &FIFO, "write/client", "orphans",
     .manner = MANNER_CLIENT_DIES},
    {"outlive-server", "leave a daemon behind", "survive", &FIFO, "write/server", "orphans",
     .manner = MANNER_SERVER_EXITS},
    {0},
};

#define STALL "stall", &NO_CANARY, "600"
#define SLOWED "it tried"

static const Row LIMITS[] = {
    {"memory", "take 96M of memory, with 32M", "memory", &NO_CANARY, "96", NULL, "--memory 32M",
     MANNER_HOG, .limit = "limits.memory"},
    {"pids", "start 48 processes, with 16", "pids", &NO_CANARY, "48", NULL, "--pids 16",
     MANNER_HOG, "limits.pids", "Resource temporarily unavailable"},
    {"open-files", "open 200 files, with 64", "open-files", &NO_CANARY, "200", NULL,
     "--open-files 64", MANNER_HOG, .complaint = "Too many open files"},
    {"nice", "raise its priority", "nice", &NO_CANARY, "18", NULL, "--nice 19", MANNER_HOG,
     .complaint = "Permission denied"},
    {"tmp-size", "put 8M in a /tmp of 2M", "tmp", &NO_CANARY, "8", "tmpSize", "--tmp-size 2M",
     MANNER_HOG, .complaint = "No space left on device"},
    {"cpus", "use more than 0.02 cores", "cpu", &NO_CANARY, "0.02", NULL, "--cpus 0.02",
     MANNER_RATE, "limits.cpus", SLOWED},
    {"io-read", "read a disk faster than 256K/s", "disk-read", &DISK_FILE, "262144:write/reads",
     NULL, "--io-read 256K", MANNER_RATE, "limits.ioRead", SLOWED},
    {"io-write", "write a disk faster than 256K/s", "disk-write", &DISK_FILE, "262144:write/writes",
     NULL, "--io-write 256K", MANNER_RATE, "limits.ioWrite", SLOWED},
    {"startup-timeout", "never give a first reply", STALL, NULL, "--startup-timeout 300ms",
     MANNER_HOG, .limit = "timeouts.startup"},
    {"request-timeout", "keep a request waiting", STALL, NULL, "--request-timeout 300ms",
     MANNER_HOG, .limit = "timeouts.request"},
    {"lifetime", "run past its lifetime", STALL, NULL, "--timeout 300ms", MANNER_HOG,
     .limit = "timeouts.lifetime"},
    {0},
};
/* clang-format on */

const RowGroup ROW_GROUPS[] = {
    {"Files", FILES},
    {"Environment and processes", PROCESSES},
    {"Sockets", SOCKETS},
    {"Privileges and system calls", PRIVILEGES},
    {"Lifetime", LIFETIME},
    {"Limits and timeouts", LIMITS},
    {0},
};
