/* The filter that holds calls for the mediator, and refuses those that would get around it or reach
 * what a namespace would have kept apart. It lies under the policy's own filter, which cannot
 * loosen it. Each call has a block of its own, in which every way ends in a verdict. */
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/sockios.h>
#include <sched.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/landlock.h"
#include "init/mediator/call.h"

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif
#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

enum {
    LAST_KNOWN_CALL = 462, /* mseal. Those after it change attributes in ways not mediated here. */
    SOCKET_TYPE_BITS = 0xf,
    IOPRIO_OF_PROCESS = 1,
    SET_DELEGATION = 1040, /* F_SETDELEG, which headers lack. */
    IOCTL_TYPE_BITS = 0xff00,
    IOCTL_OF_TERMINALS = 'T' << 8, /* FIONREAD, FIONBIO and FIOCLEX too. */
    IOCTL_OF_SOCKETS = 0x8900,
};

typedef struct sock_filter Step;

typedef struct {
    Step *items;
    size_t count;
} Steps;

#define ALLOW SECCOMP_RET_ALLOW
#define HOLD SECCOMP_RET_USER_NOTIF
#define FAIL(code) (SECCOMP_RET_ERRNO | (code))

/* The lower half of an argument, which is all that the kernel reads of those checked here. */
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ARGUMENT(index)                \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, \
             offsetof(struct seccomp_data, args) + (index) * sizeof(uint64_t))
#define KEEP(bits) BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits)
#define ELSE(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)
#define IF_IS(value, verdict) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), ELSE(verdict)
#define IF_NOT(value, verdict) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), ELSE(verdict)
#define IF_HAS(bits, verdict) BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1), ELSE(verdict)
#define IF_ABOVE(value, verdict) BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, value, 0, 1), ELSE(verdict)

#define STEPS(...) (const Step[]){__VA_ARGS__}, ARRAY_LEN(((const Step[]){__VA_ARGS__}))
#define ON(filter, number, ...) add_block(filter, number, STEPS(__VA_ARGS__))

static void add(Steps *filter, const Step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *LIST_APPEND(filter) = steps[i];
}

static void add_block(Steps *filter, int number, const Step *steps, size_t count)
{
    add(filter, STEPS(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)number, 0, (uint8_t)count)));
    add(filter, steps, count);
}

/* Landlock asks for no right where the access mode is 3, and before version 3 it lets a read-only
 * open truncate. */
static void guard_open(Steps *filter, int number, unsigned flags)
{
    ON(filter, number, ARGUMENT(flags), IF_HAS(O_PATH, ALLOW), KEEP(O_ACCMODE | O_TRUNC),
       IF_IS(O_RDONLY | O_TRUNC, FAIL(EACCES)), KEEP(O_ACCMODE), IF_IS(O_ACCMODE, FAIL(EACCES)),
       ELSE(HOLD));
}

static void guard_files(Steps *filter)
{
    guard_open(filter, SYS_openat, 2);
#ifdef SYS_open
    guard_open(filter, SYS_open, 1);
#endif
    ON(filter, SYS_openat2, ELSE(FAIL(ENOSYS)));
    ON(filter, SYS_io_uring_setup, ELSE(FAIL(EPERM)));
    /* Landlock allows a mount that is attached nowhere. In one, files go by other paths. */
    ON(filter, SYS_open_tree, ELSE(FAIL(EPERM)));
    ON(filter, SYS_fsopen, ELSE(FAIL(EPERM)));
    /* File systems let a file's owner change its flags through a read-only descriptor. */
    ON(filter, SYS_ioctl, ARGUMENT(1), IF_IS(FIOSETOWN, FAIL(EPERM)), IF_IS(SIOCSPGRP, FAIL(EPERM)),
       IF_IS(FICLONE, ALLOW), IF_IS(FICLONERANGE, ALLOW), IF_IS(FS_IOC_GETFLAGS, ALLOW),
       KEEP(IOCTL_TYPE_BITS), IF_IS(IOCTL_OF_TERMINALS, ALLOW), IF_IS(IOCTL_OF_SOCKETS, ALLOW),
       ELSE(FAIL(ENOTTY)));
}

static void guard_processes(Steps *filter, const InitSettings *settings)
{
    bool has_scopes = settings->landlock_abi >= LANDLOCK_ABI_SCOPES;

    ON(filter, SYS_clone, ARGUMENT(0), IF_HAS(CLONE_UNTRACED, FAIL(EPERM)), ELSE(ALLOW));
    ON(filter, SYS_clone3, ELSE(FAIL(ENOSYS)));
    /* Once init has died, a listener of the server's own could pass every held call on. */
    ON(filter, SYS_seccomp, ARGUMENT(1), IF_HAS(SECCOMP_FILTER_FLAG_NEW_LISTENER, FAIL(EPERM)),
       ELSE(ALLOW));
    /* It would blind init and the watchdog. Programs give up if it fails, so it just does nothing.
     */
    ON(filter, SYS_prctl, ARGUMENT(0), IF_IS(PR_SET_DUMPABLE, FAIL(0)), ELSE(ALLOW));
    ON(filter, SYS_setpriority, ARGUMENT(0), IF_NOT(PRIO_PROCESS, FAIL(EPERM)), ARGUMENT(1),
       IF_IS(0, ALLOW), ELSE(HOLD));
    ON(filter, SYS_ioprio_set, ARGUMENT(0), IF_NOT(IOPRIO_OF_PROCESS, FAIL(EPERM)), ARGUMENT(1),
       IF_IS(0, ALLOW), ELSE(HOLD));
    /* Init would wait for a lease to be given up, and meanwhile neither pause nor end the tree. */
    ON(filter, SYS_fcntl, ARGUMENT(1), IF_IS(F_SETLEASE, FAIL(EINVAL)),
       IF_IS(SET_DELEGATION, FAIL(EINVAL)), IF_IS(F_SETOWN, has_scopes ? ALLOW : HOLD),
       IF_IS(F_SETOWN_EX, has_scopes ? ALLOW : FAIL(EPERM)), ELSE(ALLOW));
    if (!has_scopes)
        ON(filter, SYS_pidfd_send_signal, ELSE(FAIL(ENOSYS)));
}

static void guard_sockets(Steps *filter, const InitSettings *settings)
{
    bool is_mediated = settings->landlock_abi < LANDLOCK_ABI_UNIX_PATHS;

    ON(filter, SYS_socket, ARGUMENT(0), IF_IS(AF_UNIX, is_mediated ? HOLD : ALLOW),
       IF_IS(AF_NETLINK, ALLOW), ELSE(settings->forbids_network ? FAIL(EACCES) : ALLOW));
    /* One of a pair of datagram sockets can still send to any address. */
    if (is_mediated)
        ON(filter, SYS_socketpair, ARGUMENT(1), KEEP(SOCKET_TYPE_BITS), IF_IS(SOCK_STREAM, ALLOW),
           IF_IS(SOCK_SEQPACKET, ALLOW), ELSE(FAIL(EACCES)));
}

static void guard_shared_ipc(Steps *filter)
{
    static const int calls[] = {
        SYS_mq_open, SYS_mq_unlink, SYS_msgctl,     SYS_msgget, SYS_msgrcv, SYS_msgsnd, SYS_semctl,
        SYS_semget,  SYS_semop,     SYS_semtimedop, SYS_shmat,  SYS_shmctl, SYS_shmget,
    };

    for (size_t i = 0; i < ARRAY_LEN(calls); i++)
        ON(filter, calls[i], ELSE(FAIL(ENOSYS)));
}

static void hold_calls(Steps *filter, const Mediator *mediator)
{
    int abi = mediator->settings->landlock_abi;
    const bool holds[] = {
        [HOLD_ALWAYS] = true,
        [HOLD_WITHOUT_SCOPES] = abi < LANDLOCK_ABI_SCOPES,
        [HOLD_WITHOUT_UNIX_PATHS] = abi < LANDLOCK_ABI_UNIX_PATHS,
        [HOLD_IF_WITHHELD] = mediator->access.withheld & ALLOW_WRITE,
    };

    for (const Mediated *call = MEDIATED; call->handle; call++) {
        if (call->hold == HOLD_FOR_OTHERS)
            ON(filter, call->number, ARGUMENT(0), IF_IS(0, ALLOW), ELSE(HOLD));
        else if (holds[call->hold])
            ON(filter, call->number, ELSE(HOLD));
    }
}

int mediator_install(const Mediator *mediator, int *ret_listener, Error *err)
{
    Steps filter = {0};

    add(&filter, STEPS(LOAD(arch), IF_NOT(OWN_ARCHITECTURE, SECCOMP_RET_KILL_PROCESS), LOAD(nr),
                       IF_ABOVE(LAST_KNOWN_CALL, FAIL(ENOSYS))));
    guard_files(&filter);
    guard_processes(&filter, mediator->settings);
    guard_sockets(&filter, mediator->settings);
    if (mediator->settings->kind == SANDBOX_LANDLOCKED)
        guard_shared_ipc(&filter);
    hold_calls(&filter, mediator);
    add(&filter, STEPS(ELSE(ALLOW)));

    AUTO_FREE Step *steps = filter.items;
    const struct sock_fprog program = {(unsigned short)filter.count, steps};

    /* The second flag keeps a signal from making the caller repeat what init has done for it. */
    *ret_listener = (int)syscall(
        SYS_seccomp, SECCOMP_SET_MODE_FILTER,
        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &program);
    if (*ret_listener >= 0)
        return 0;
    if (errno == EBUSY)
        return error_set(err, EBUSY, "another program already mediates these system calls");
    return error_errno(err, "cannot mediate the server's system calls");
}
