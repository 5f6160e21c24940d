/* Checks on the arguments of calls that programs cannot do without.
 *
 * The kernel ignores the upper half of an `int` argument, and a filter does not. So a refusal
 * compares the lower bits alone, while a usual value may compare all 64: junk above only fails it.
 */
#include "plan/seccomp/builtin.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"

enum {
    SOCKET_TYPE_BITS = 0xf,
    OPEN_UNNAMED = O_TMPFILE & ~O_DIRECTORY,
};

const CallGroup GUARDED_CALLS[] = {
    {"make namespaces", "clone clone3"},
    {"type into a terminal that it is given", "ioctl"},
    {"leave set-id files in what it can write",
     "chmod creat fchmod fchmodat fchmodat2 mknod mknodat open openat openat2"},
    {"open any kind of socket, including those that no network rule covers", "socket socketpair"},
    {"ask for real-time scheduling", "sched_setscheduler"},
    {"turn off address randomisation", "personality"},
    {0},
};

typedef struct scmp_arg_cmp Condition;

static Condition is(unsigned argument, uint64_t value)
{
    return (Condition){.arg = argument, .op = SCMP_CMP_EQ, .datum_a = value};
}

static Condition masked(unsigned argument, uint32_t mask, uint32_t value)
{
    return (Condition){
        .arg = argument, .op = SCMP_CMP_MASKED_EQ, .datum_a = mask, .datum_b = value};
}

static Condition has(unsigned argument, uint32_t bit)
{
    return masked(argument, bit, bit);
}

/* Unused conditions are zero, which is no comparison. */
static void add(CallRules *stage, const char *name, CallRule rule)
{
    rule.call = call_number(name);
    while (rule.condition_count < MAX_CONDITIONS && rule.conditions[rule.condition_count].op)
        rule.condition_count++;
    call_rules_add(stage, rule);
}

#define USUAL(ruleset, name, ...) \
    add(&(ruleset)->usual, name, (CallRule){.conditions = {__VA_ARGS__}})
#define REFUSE_IF(ruleset, name, ...) \
    add(&(ruleset)->guards, name,     \
        (CallRule){.action = SCMP_ACT_ERRNO(EPERM), .conditions = {__VA_ARGS__}})

static void refuse_unless_usual(Ruleset *ruleset, const char *name, int code)
{
    add(&ruleset->guards, name, (CallRule){.action = SCMP_ACT_ERRNO(code)});
}

static void guard_namespaces(Ruleset *ruleset)
{
    const uint32_t namespaces = CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS |
                                CLONE_NEWPID | CLONE_NEWUSER | CLONE_NEWUTS;

    USUAL(ruleset, "clone", masked(0, namespaces, 0));
    refuse_unless_usual(ruleset, "clone", EPERM);
    /* Its flags are in memory, which a filter cannot read. On ENOSYS, callers use clone. */
    refuse_unless_usual(ruleset, "clone3", ENOSYS);
}

/* mkdir needs no check: the kernel drops set-id bits from its mode. */
static void guard_set_id(Ruleset *ruleset)
{
    static const struct {
        const char *name;
        unsigned mode;
        bool has_flags; /* Before the mode, which means nothing unless they create a file. */
    } calls[] = {
        {"chmod", 1, false},     {"fchmod", 1, false}, {"fchmodat", 2, false},
        {"fchmodat2", 2, false}, {"creat", 1, false},  {"mknod", 1, false},
        {"mknodat", 2, false},   {"open", 2, true},    {"openat", 3, true},
    };

    for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
        USUAL(ruleset, calls[i].name, masked(calls[i].mode, S_ISUID | S_ISGID, 0));
        if (calls[i].has_flags)
            USUAL(ruleset, calls[i].name, masked(calls[i].mode - 1, O_CREAT | OPEN_UNNAMED, 0));
        refuse_unless_usual(ruleset, calls[i].name, EPERM);
    }
    refuse_unless_usual(ruleset, "openat2", ENOSYS); /* Its mode is in memory. */
}

/* The type matters as well as the protocol: SOCK_SEQPACKET alone selects SCTP, and SOCK_PACKET a
 * packet socket. MPTCP and SCTP would also pass by Landlock's rules for TCP. */
static void guard_sockets(Ruleset *ruleset)
{
    _Static_assert((AF_INET | 8) == AF_INET6, "one comparison matches both families");
    const Condition internet = masked(0, ~UINT32_C(8), AF_INET);
    const Condition stream = masked(1, SOCKET_TYPE_BITS, SOCK_STREAM);
    const Condition datagram = masked(1, SOCKET_TYPE_BITS, SOCK_DGRAM);

    USUAL(ruleset, "socket", is(0, AF_UNIX));
    USUAL(ruleset, "socket", is(0, AF_NETLINK), is(2, NETLINK_ROUTE));
    USUAL(ruleset, "socket", internet, stream, is(2, 0));
    USUAL(ruleset, "socket", internet, stream, is(2, IPPROTO_TCP));
    USUAL(ruleset, "socket", internet, datagram, is(2, 0));
    USUAL(ruleset, "socket", internet, datagram, is(2, IPPROTO_UDP));
    USUAL(ruleset, "socket", internet, datagram, is(2, IPPROTO_ICMP));
    USUAL(ruleset, "socket", internet, datagram, is(2, IPPROTO_ICMPV6));
    USUAL(ruleset, "socketpair", is(0, AF_UNIX));
    /* What a kernel without the family says, and so what programs are ready for. */
    refuse_unless_usual(ruleset, "socket", EAFNOSUPPORT);
    refuse_unless_usual(ruleset, "socketpair", EAFNOSUPPORT);
}

static void guard_process_settings(Ruleset *ruleset)
{
    const uint32_t policy_bits = ~(uint32_t)SCHED_RESET_ON_FORK;

    USUAL(ruleset, "sched_setscheduler", masked(1, policy_bits, SCHED_OTHER));
    USUAL(ruleset, "sched_setscheduler", masked(1, policy_bits, SCHED_BATCH));
    USUAL(ruleset, "sched_setscheduler", masked(1, policy_bits, SCHED_IDLE));
    refuse_unless_usual(ruleset, "sched_setscheduler", EPERM);

    USUAL(ruleset, "personality", masked(0, ~(uint32_t)(PER_LINUX32 | UNAME26), PER_LINUX));
    USUAL(ruleset, "personality", has(0, UINT32_MAX)); /* Only asks. */
    refuse_unless_usual(ruleset, "personality", EPERM);
}

void builtin_add_guards(Ruleset *ruleset)
{
    /* Another ABI numbers its calls differently, and its programs could do nothing but crash. */
    ruleset->foreign = SCMP_ACT_KILL_PROCESS;
    guard_namespaces(ruleset);
    guard_set_id(ruleset);
    guard_sockets(ruleset);
    guard_process_settings(ruleset);
    REFUSE_IF(ruleset, "ioctl", masked(1, UINT32_MAX, TIOCSTI));
    REFUSE_IF(ruleset, "ioctl", masked(1, UINT32_MAX, TIOCLINUX));
    /* Choosing a line discipline loads its module. */
    REFUSE_IF(ruleset, "ioctl", masked(1, UINT32_MAX, TIOCSETD));
}
