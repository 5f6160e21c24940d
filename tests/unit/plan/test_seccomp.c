/* The filters are loaded into the kernel, in a child, above a backstop filter that answers every
 * call with REACHED. The newer filter's error wins, so a call gives REACHED exactly if the filter
 * under test allows it. That is each test's control, and no probed call is ever carried out. */
#include "unit.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "plan/seccomp.h"
#include "plan/seccomp/builtin.h"

enum {
    REACHED = EHWPOISON,
    KILLED = -1,
    OWN_CALL = 0x6d637063, /* As a fourth argument, it passes the backstop. */
    NR_FCHMODAT2 = 452,
    NR_MSEAL = 462,
    NR_OPEN_TREE_ATTR = 467,
    AS_I386 = 1 << 20,
};

#define HIGH (1L << 32)
#define AUTO_FILTER __attribute__((cleanup(seccomp_filter_clear)))
#define VERDICT(filter, ...) verdict((filter), (long[5]){__VA_ARGS__})

static void load(const void *bpf, size_t size)
{
    struct sock_fprog program = {size / sizeof(struct sock_filter), (struct sock_filter *)bpf};

    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program, OWN_CALL) < 0)
        __builtin_trap();
}

static int attempt(const long call[5])
{
#ifdef __x86_64__
    if (call[0] & AS_I386) {
        int result = (int)(call[0] & ~AS_I386);

        __asm__ volatile("int $0x80" : "+a"(result) : "S"(0) : "memory", "r8", "r9", "r10", "r11");
        return -result;
    }
#endif
    return syscall(call[0], call[1], call[2], call[3], call[4], 0, 0) < 0 ? errno : 0;
}

/* `filter` may be NULL, for the backstop alone. */
static int verdict(const SeccompFilter *filter, const long call[5])
{
    static const struct sock_filter backstop[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | REACHED),
    };

    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == ENOSYS) {
        print_message("needs seccomp, which qemu-user lacks\n");
        skip();
    }

    int *shared = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    int status = 0;

    assert_ptr_not_equal(shared, MAP_FAILED);
    pid_t child = fork();

    assert_true(child >= 0);
    if (child == 0) {
        (void)signal(SIGILL, SIG_DFL);
        (void)signal(SIGSEGV, SIG_DFL);
        (void)prctl(PR_SET_DUMPABLE, 0);
        (void)prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        load(backstop, sizeof backstop);
        if (filter)
            load(filter->bpf, filter->size);
        *shared = attempt(call);
        syscall(SYS_exit_group, 0, 0, 0, OWN_CALL);
    }
    assert_int_equal(waitpid(child, &status, 0), child);

    int result = WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS ? KILLED : *shared;

    assert_int_equal(munmap(shared, sizeof(int)), 0);
    return result;
}

static int try_make(const char *allow, const char *deny, const char *profile, SeccompFilter *ret,
                    Error *err)
{
    SeccompPolicy policy = {0};

    strlist_split(&policy.allow, allow, " ");
    strlist_split(&policy.deny, deny, " ");

    /* Profiles are written here with single quotes. */
    AUTO_FREE char *text = profile ? xstrdup(profile) : NULL;

    for (char *at = text; at && (at = strchr(at, '\''));)
        *at = '"';

    int result = seccomp_filter_make(&policy, text, ret, err);

    strlist_clear(&policy.allow);
    strlist_clear(&policy.deny);
    return result;
}

static SeccompFilter make(const char *allow, const char *deny, const char *profile)
{
    SeccompFilter filter = {0};
    Error err = {0};

    if (try_make(allow, deny, profile, &filter, &err) < 0)
        fail_msg("%s", err.message);
    return filter;
}

static Error refusal(const char *allow, const char *deny, const char *profile)
{
    SeccompFilter filter = {0};
    Error err = {0};

    assert_int_equal(try_make(allow, deny, profile, &filter, &err), -1);
    return err;
}

static void assert_warns(const SeccompFilter *filter, const char *part)
{
    AUTO_FREE char *all = strlist_join(&filter->warnings, "\n");

    assert_contains(all, part);
}

static void dangerous_calls_are_refused_in_both_filters(void **state)
{
    static const long calls[] = {
        SYS_unshare,           SYS_setns,         SYS_mount,          SYS_umount2,
        SYS_pivot_root,        SYS_chroot,        SYS_fsopen,         SYS_move_mount,
        SYS_open_tree,         NR_OPEN_TREE_ATTR, SYS_ptrace,         SYS_process_vm_readv,
        SYS_process_vm_writev, SYS_bpf,           SYS_io_uring_setup, SYS_io_uring_enter,
        SYS_io_uring_register, SYS_keyctl,        SYS_add_key,        SYS_request_key,
        SYS_perf_event_open,   SYS_userfaultfd,   SYS_init_module,    SYS_finit_module,
        SYS_delete_module,     SYS_kexec_load,
    };
    AUTO_FILTER SeccompFilter server = make("", "", NULL);

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
        assert_int_equal(VERDICT(NULL, calls[i]), REACHED);
        assert_int_equal(VERDICT(&server, calls[i]), EPERM);
    }
    assert_int_equal(VERDICT(&server, SYS_pidfd_getfd), EPERM);
    assert_int_equal(VERDICT(&server, SYS_execve), REACHED);
}

static void the_default_needs_no_compiling(void **state)
{
    AUTO_FILTER SeccompFilter filter = make("", "", NULL);
    AUTO_FILTER SeccompFilter compiled = make("read", "", NULL);

    (void)state;
    assert_null(filter.allocation);
    assert_int_equal(filter.warnings.count + compiled.warnings.count, 0);
    assert_int_equal(filter.size, compiled.size);
    assert_memory_equal(filter.bpf, compiled.bpf, filter.size);
}

static void the_short_form_means_what_the_plain_list_does(void **state)
{
    AUTO_FILTER SeccompFilter filter = make("", "", NULL);
    AUTO_FILTER SeccompFilter plain = {0};
    AUTO_RULESET Ruleset ruleset = {0};
    Error err = {0};

    (void)state;
    assert_int_equal(seccomp_library_load(&err), 0);
    builtin_add_guards(&ruleset);
    builtin_add_calls(&ruleset);
    ruleset.is_dense = false;
    assert_int_equal(ruleset_compile(&ruleset, &plain.allocation, &plain.size, &err), 0);
    plain.bpf = plain.allocation;
    assert_true(filter.size < plain.size);
    for (long call = 0; call < 600; call++)
        assert_int_equal(VERDICT(&filter, call), VERDICT(&plain, call));
    assert_int_equal(VERDICT(&filter, AS_I386 - 1), ENOSYS);
}

static void calls_on_no_list_look_absent(void **state)
{
    AUTO_FILTER SeccompFilter filter = make("", "", NULL);

    (void)state;
    assert_int_equal(VERDICT(&filter, NR_MSEAL), REACHED);
    for (long call = NR_MSEAL + 10; call < 512; call++)
        assert_int_equal(VERDICT(&filter, call), ENOSYS);
    assert_int_equal(VERDICT(&filter, SYS_name_to_handle_at), ENOSYS);
}

static void clone_makes_no_namespace(void **state)
{
    static const long flags[] = {CLONE_NEWCGROUP, CLONE_NEWIPC,  CLONE_NEWNET, CLONE_NEWNS,
                                 CLONE_NEWPID,    CLONE_NEWUSER, CLONE_NEWUTS};
    AUTO_FILTER SeccompFilter filter = make("", "", NULL);

    (void)state;
    assert_int_equal(VERDICT(&filter, SYS_clone, CLONE_VM | CLONE_VFORK | SIGCHLD), REACHED);
    for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
        assert_int_equal(VERDICT(&filter, SYS_clone, flags[i] | SIGCHLD), EPERM);
        assert_int_equal(VERDICT(&filter, SYS_clone, flags[i] | HIGH), EPERM);
    }
    assert_int_equal(VERDICT(&filter, SYS_clone3), ENOSYS);
}

static void a_terminal_cannot_be_typed_into(void **state)
{
    AUTO_FILTER SeccompFilter filter = make("", "", NULL);

    (void)state;
    assert_int_equal(VERDICT(&filter, SYS_ioctl, -1, TIOCGWINSZ), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_ioctl, -1, TIOCSTI), EPERM);
    assert_int_equal(VERDICT(&filter, SYS_ioctl, -1, TIOCSTI | HIGH), EPERM);
    assert_int_equal(VERDICT(&filter, SYS_ioctl, -1, TIOCLINUX | HIGH), EPERM);
}

static void set_id_bits_cannot_be_set(void **state)
{
    static const long modes[] = {01755, 04755, 02755, 06755 | HIGH};
    AUTO_FILTER SeccompFilter filter = make("", "", NULL);

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(modes); i++) {
        int expected = i == 0 ? REACHED : EPERM;

        assert_int_equal(VERDICT(&filter, SYS_fchmod, -1, modes[i]), expected);
        assert_int_equal(VERDICT(&filter, SYS_fchmodat, -1, 0, modes[i]), expected);
        assert_int_equal(VERDICT(&filter, NR_FCHMODAT2, -1, 0, modes[i]), expected);
        assert_int_equal(VERDICT(&filter, SYS_mknodat, -1, 0, S_IFREG | modes[i]), expected);
        assert_int_equal(VERDICT(&filter, SYS_openat, -1, 0, O_CREAT, modes[i]), expected);
        assert_int_equal(VERDICT(&filter, SYS_openat, -1, 0, O_TMPFILE, modes[i]), expected);
        assert_int_equal(VERDICT(&filter, SYS_openat, -1, 0, O_DIRECTORY, modes[i]), REACHED);
#ifdef SYS_chmod
        assert_int_equal(VERDICT(&filter, SYS_chmod, 0, modes[i]), expected);
        assert_int_equal(VERDICT(&filter, SYS_creat, 0, modes[i]), expected);
        assert_int_equal(VERDICT(&filter, SYS_mknod, 0, S_IFREG | modes[i]), expected);
        assert_int_equal(VERDICT(&filter, SYS_open, 0, O_CREAT, modes[i]), expected);
        assert_int_equal(VERDICT(&filter, SYS_open, 0, O_RDONLY, modes[i]), REACHED);
#endif
    }
    assert_int_equal(VERDICT(&filter, SYS_openat2), ENOSYS);
}

static void only_usual_sockets_open(void **state)
{
    static const struct {
        long type, protocol;
        bool usual;
    } internet[] = {
        {SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_TCP, true},
        {SOCK_STREAM, 0, true},
        {SOCK_DGRAM, IPPROTO_UDP, true},
        {SOCK_DGRAM, IPPROTO_ICMP, true},
        {SOCK_STREAM, IPPROTO_SCTP, false},
        {SOCK_STREAM, IPPROTO_SCTP | HIGH, false},
        {SOCK_STREAM, IPPROTO_MPTCP, false},
        {SOCK_DGRAM, IPPROTO_UDPLITE, false},
        {SOCK_SEQPACKET, 0, false},
        {SOCK_RAW, IPPROTO_ICMP, false},
        {SOCK_DCCP, 0, false},
        {SOCK_PACKET, 0, false},
    };
    AUTO_FILTER SeccompFilter filter = make("", "", NULL);

    (void)state;
    for (long family = 0; family < AF_MAX; family++) {
        bool usual =
            family == AF_UNIX || family == AF_INET || family == AF_INET6 || family == AF_NETLINK;

        assert_int_equal(VERDICT(&filter, SYS_socket, family, SOCK_DGRAM),
                         usual ? REACHED : EAFNOSUPPORT);
    }
    for (size_t i = 0; i < ARRAY_LEN(internet) * 2; i++)
        assert_int_equal(VERDICT(&filter, SYS_socket, i % 2 ? AF_INET : AF_INET6,
                                 internet[i / 2].type, internet[i / 2].protocol),
                         internet[i / 2].usual ? REACHED : EAFNOSUPPORT);
    assert_int_equal(VERDICT(&filter, SYS_socket, AF_VSOCK | HIGH, SOCK_STREAM), EAFNOSUPPORT);
    assert_int_equal(VERDICT(&filter, SYS_socket, AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER),
                     EAFNOSUPPORT);
    assert_int_equal(VERDICT(&filter, SYS_socketpair, AF_UNIX, SOCK_SEQPACKET), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_socketpair, AF_TIPC, SOCK_STREAM), EAFNOSUPPORT);
}

static void priorities_cannot_be_raised(void **state)
{
    AUTO_FILTER SeccompFilter filter = make("", "", NULL);

    (void)state;
    assert_int_equal(VERDICT(&filter, SYS_sched_setscheduler, 0, SCHED_BATCH), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_sched_setscheduler, 0, SCHED_FIFO), EPERM);
    assert_int_equal(VERDICT(&filter, SYS_sched_setscheduler, 0, SCHED_RR | SCHED_RESET_ON_FORK),
                     EPERM);
    assert_int_equal(VERDICT(&filter, SYS_sched_setattr), EPERM);
    assert_int_equal(VERDICT(&filter, SYS_ioprio_set), EPERM);
    assert_int_equal(VERDICT(&filter, SYS_personality, 0xffffffff), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_personality, ADDR_NO_RANDOMIZE), EPERM);
}

static void foreign_abis_are_refused(void **state)
{
    (void)state;
#ifdef __x86_64__
    const long x32_getpid = __X32_SYSCALL_BIT | SYS_getpid;
    const long i386_getpid = AS_I386 | 20;
    bool has_i386 = VERDICT(NULL, i386_getpid) == REACHED;
    SeccompFilter filters[] = {
        make("", "", NULL),
        make("", "", "{'defaultAction':'SCMP_ACT_ALLOW','architectures':['SCMP_ARCH_X86']}"),
    };

    assert_int_equal(VERDICT(NULL, x32_getpid), REACHED);
    for (size_t i = 0; i < ARRAY_LEN(filters); i++) {
        assert_int_equal(VERDICT(&filters[i], x32_getpid), KILLED);
        if (has_i386)
            assert_int_equal(VERDICT(&filters[i], i386_getpid), KILLED);
        seccomp_filter_clear(&filters[i]);
    }
#else
    skip(); /* Only on x86-64 can a process call through another ABI. */
#endif
}

static void allow_and_deny_adjust_the_list(void **state)
{
    AUTO_FILTER SeccompFilter filter = make("ptrace socket bpf", "bpf uname openat", NULL);

    (void)state;
    assert_int_equal(VERDICT(&filter, SYS_ptrace), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_socket, AF_VSOCK, SOCK_STREAM), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_bpf), EPERM);
    assert_int_equal(VERDICT(&filter, SYS_uname), EPERM);
    assert_int_equal(VERDICT(&filter, SYS_openat), EPERM);
    assert_int_equal(VERDICT(&filter, SYS_mount), EPERM);
    assert_int_equal(filter.warnings.count, 2);
    assert_warns(&filter, "allows ptrace, so");
    assert_warns(&filter, "allows socket with any arguments");
    assert_contains(filter.description, "denying bpf, uname");
}

/* libseccomp lays a filter out differently for each number of rules. */
static void each_size_of_list_means_what_it_says(void **state)
{
    static const char *const known[] = {"read",    "close",  "lseek", "brk",    "dup",    "getpid",
                                        "uname",   "fsync",  "umask", "times",  "getuid", "getgid",
                                        "getppid", "setsid", "sync",  "gettid", "futex",  "tgkill",
                                        "dup3",    "statx",  "mseal"};
    static const long numbers[] = {
        SYS_read,  SYS_close,  SYS_lseek, SYS_brk,    SYS_dup,    SYS_getpid,  SYS_uname,
        SYS_fsync, SYS_umask,  SYS_times, SYS_getuid, SYS_getgid, SYS_getppid, SYS_setsid,
        SYS_sync,  SYS_gettid, SYS_futex, SYS_tgkill, SYS_dup3,   SYS_statx,   NR_MSEAL};
    AUTO_STRLIST StrList denied = {0};

    (void)state;
    for (size_t count = 1; count <= ARRAY_LEN(known); count++) {
        strlist_add(&denied, known[count - 1]);

        AUTO_FREE char *names = strlist_join(&denied, " ");
        AUTO_FILTER SeccompFilter filter = make("", names, "{'defaultAction':'SCMP_ACT_ALLOW'}");

        for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
            assert_int_equal(VERDICT(&filter, numbers[i]), i < count ? EPERM : REACHED);
    }
}

static void bad_names_are_errors(void **state)
{
    (void)state;
    assert_contains(refusal("ptarce", "", NULL).mend, "'ptrace'");
    assert_contains(refusal("", "mseel", NULL).mend, "'mseal'");
    assert_contains(refusal("", "101", NULL).message, "seccomp.deny: '101' is not a system call");
    assert_contains(refusal("execve", "execve", NULL).message, "seccomp.deny refuses execve");
}

static void a_profile_replaces_the_list_and_keeps_the_guards(void **state)
{
    AUTO_FILTER SeccompFilter filter = make(
        "getppid", "getuid",
        "\xef\xbb\xbf{'defaultAction':'SCMP_ACT_ERRNO','defaultErrnoRet':38,'syscalls':["
        "{'names':['execve','write','exit_group','getuid','ioctl','socketcall','call_of_2040'],"
        " 'action':'SCMP_ACT_ALLOW','args':null,'includes':{},'excludes':{}},"
        "{'name':'getgid','action':'SCMP_ACT_ERRNO','errnoRet':1,'errno':'EACCES'},"
        "{'names':['sync'],'action':'SCMP_ACT_KILL_PROCESS'},"
        "{'names':['dup'],'action':'SCMP_ACT_ALLOW','args':["
        " {'index':0,'value':7,'op':'SCMP_CMP_EQ'},{'index':0,'value':9,'op':'SCMP_CMP_EQ'}]},"
        "{'names':['lseek'],'action':'SCMP_ACT_ALLOW','args':[{'index':0,'value':3,'op':"
        " 'SCMP_CMP_GT'},{'index':1,'value':6,'valueTwo':2,'op':'SCMP_CMP_MASKED_EQ'}]},"
        "{'names':['mount'],'action':'SCMP_ACT_ALLOW','includes':{'caps':['CAP_SYS_ADMIN']}},"
        "{'names':['uname'],'action':'SCMP_ACT_ALLOW','excludes':{'caps':['CAP_SYS_ADMIN']}},"
        "{'names':['ptrace'],'action':'SCMP_ACT_ALLOW','includes':{'minKernel':'4.8'}},"
        "{'names':['bpf'],'action':'SCMP_ACT_ALLOW','includes':{'minKernel':'100.0'}},"
        "{'names':['setns'],'action':'SCMP_ACT_ALLOW','includes':{'arches':['s390x']}},"
        "{'names':['times'],'action':'SCMP_ACT_ALLOW','excludes':{'arches':['amd64','arm64']}}]}");

    (void)state;
    assert_int_equal(VERDICT(&filter, SYS_read), ENOSYS);
    assert_int_equal(VERDICT(&filter, SYS_getppid), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_getuid), EPERM);
    assert_int_equal(VERDICT(&filter, SYS_getgid), EACCES);
    assert_int_equal(VERDICT(&filter, SYS_sync), KILLED);
    assert_int_equal(VERDICT(&filter, SYS_dup, 9), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_dup, 8), ENOSYS);
    assert_int_equal(VERDICT(&filter, SYS_lseek, 4, 3), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_lseek, 3, 3), ENOSYS);
    assert_int_equal(VERDICT(&filter, SYS_lseek, 4, 6), ENOSYS);
    assert_int_equal(VERDICT(&filter, SYS_mount), ENOSYS);
    assert_int_equal(VERDICT(&filter, SYS_uname), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_ptrace), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_bpf), ENOSYS);
    assert_int_equal(VERDICT(&filter, SYS_setns), ENOSYS);
    assert_int_equal(VERDICT(&filter, SYS_times), ENOSYS);
    assert_int_equal(VERDICT(&filter, SYS_ioctl, -1, TIOCGWINSZ), REACHED);
    assert_int_equal(VERDICT(&filter, SYS_ioctl, -1, TIOCSTI), EPERM);
    assert_int_equal(VERDICT(&filter, SYS_socket, AF_UNIX, SOCK_STREAM), ENOSYS);
    assert_int_equal(filter.warnings.count, 2);
    assert_warns(&filter, "call_of_2040");
    assert_warns(&filter, "allows ptrace");
}

#define ALLOWING(entry) "{'defaultAction':'SCMP_ACT_ALLOW','syscalls':[{" entry "}]}"

static void a_profile_that_allows_by_default_warns(void **state)
{
    AUTO_FILTER SeccompFilter filter =
        make("", "", ALLOWING("'names':['uname','setns'],'action':'SCMP_ACT_ERRNO'"));

    (void)state;
    assert_int_equal(VERDICT(&filter, SYS_uname), EPERM);
    assert_int_equal(VERDICT(&filter, SYS_unshare), REACHED);
    assert_warns(&filter, "allows unshare, so");
    assert_warns(&filter, "every call that it does not name");
}

static void a_profile_that_cannot_be_enforced_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"", "line 1"},
        {"[]", "expected an object"},
        {"{}", "'defaultAction' is missing"},
        {"{'defaultAction':'SCMP_ACT_ERRNO'}", "refuses execve"},
        {"{'defaultAction':'SCMP_ACT_ALLOW','listenerPath':'/x'}", "'listenerPath'"},
        {"{'defaultAction':'SCMP_ACT_ALLOW','syscall':[]}", "'syscall'"},
        {"{'defaultAction':'SCMP_ACT_ALLOW','flags':['X']}", "flag 'X'"},
        {ALLOWING("'names':['read'],'action':'SCMP_ACT_NOTIFY'"), "syscalls[0]: the action"},
        {ALLOWING("'names':['read'],'action':'SCMP_ACT_TRACE'"), "cannot be enforced"},
        {ALLOWING("'names':['mout'],'action':'SCMP_ACT_ERRNO'"), "'mout' is not a system call"},
        {ALLOWING("'names':'read','action':'SCMP_ACT_ERRNO'"), "list of strings"},
        {ALLOWING("'action':'SCMP_ACT_ERRNO'"), "'names' is missing"},
        {ALLOWING("'names':['read'],'action':'SCMP_ACT_ERRNO','errnoRet':-1"), "'errnoRet'"},
        {ALLOWING("'names':['read'],'action':'SCMP_ACT_ERRNO','args':[{'index':6}]"), "'index'"},
        {ALLOWING("'names':['read'],'action':'SCMP_ACT_ERRNO','args':[{'op':'='}]"), "'op'"},
        {ALLOWING("'names':['read'],'action':'SCMP_ACT_LOG','includes':{'minKernel':4}"), "4.8"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        Error err = refusal("", "", cases[i][0]);

        assert_contains(err.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dangerous_calls_are_refused_in_both_filters),
        cmocka_unit_test(the_default_needs_no_compiling),
        cmocka_unit_test(the_short_form_means_what_the_plain_list_does),
        cmocka_unit_test(calls_on_no_list_look_absent),
        cmocka_unit_test(clone_makes_no_namespace),
        cmocka_unit_test(a_terminal_cannot_be_typed_into),
        cmocka_unit_test(set_id_bits_cannot_be_set),
        cmocka_unit_test(only_usual_sockets_open),
        cmocka_unit_test(priorities_cannot_be_raised),
        cmocka_unit_test(foreign_abis_are_refused),
        cmocka_unit_test(allow_and_deny_adjust_the_list),
        cmocka_unit_test(each_size_of_list_means_what_it_says),
        cmocka_unit_test(bad_names_are_errors),
        cmocka_unit_test(a_profile_replaces_the_list_and_keeps_the_guards),
        cmocka_unit_test(a_profile_that_allows_by_default_warns),
        cmocka_unit_test(a_profile_that_cannot_be_enforced_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
