/* The lists of calls. One that is on neither gets ENOSYS, as on a kernel that lacks it, so that
 * libraries fall back to an older call. */
#include "plan/seccomp/builtin.h"

#include "base/cleanup.h"

static const char ALLOWED_CALLS[] =
    /* Descriptors */
    "close close_range copy_file_range dup dup2 dup3 fadvise64 fallocate fcntl fdatasync flock "
    "fsync ftruncate ioctl lseek pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read "
    "readahead readv sendfile splice sync sync_file_range syncfs tee write writev "
    "io_cancel io_destroy io_getevents io_pgetevents io_setup io_submit "
    /* Files */
    "access chdir chmod chown creat faccessat faccessat2 fchdir fchmod fchmodat fchmodat2 fchown "
    "fchownat fstat fstatfs futimesat getcwd getdents getdents64 lchown link linkat lstat mkdir "
    "mkdirat mknod mknodat newfstatat open openat openat2 readlink readlinkat rename renameat "
    "renameat2 rmdir stat statfs statx symlink symlinkat truncate umask unlink unlinkat utime "
    "utimensat utimes fgetxattr flistxattr fremovexattr fsetxattr getxattr lgetxattr listxattr "
    "llistxattr lremovexattr lsetxattr removexattr setxattr "
    /* Waiting */
    "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
    "futex futex_requeue futex_wait futex_waitv futex_wake inotify_add_watch inotify_init "
    "inotify_init1 inotify_rm_watch pause poll ppoll pselect6 select "
    /* Memory */
    "brk get_mempolicy madvise map_shadow_stack membarrier memfd_create mincore mlock mlock2 "
    "mlockall mmap mprotect mremap mseal msync munlock munlockall munmap pkey_alloc pkey_free "
    "pkey_mprotect "
    /* Processes and threads */
    "arch_prctl clone clone3 execve execveat exit exit_group fork getpgid getpgrp getpid getppid "
    "getsid gettid personality pidfd_open prctl rseq set_robust_list set_tid_address setpgid "
    "setsid vfork wait4 waitid "
    /* Identity: the namespace has one user and no capabilities, so there is nobody to become. */
    "capget capset getegid geteuid getgid getgroups getresgid getresuid getuid setfsgid setfsuid "
    "setgid setgroups setregid setresgid setresuid setreuid setuid "
    /* Scheduling and limits: the hard limits bound what these can set. */
    "getcpu getpriority getrlimit getrusage ioprio_get prlimit64 sched_get_priority_max "
    "sched_get_priority_min sched_getaffinity sched_getattr sched_getparam sched_getscheduler "
    "sched_rr_get_interval sched_setaffinity sched_setparam sched_setscheduler sched_yield "
    "setpriority setrlimit "
    /* Signals */
    "kill pidfd_send_signal restart_syscall rt_sigaction rt_sigpending rt_sigprocmask "
    "rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sigaltstack "
    "signalfd signalfd4 tgkill tkill "
    /* Time */
    "alarm clock_getres clock_gettime clock_nanosleep getitimer gettimeofday nanosleep setitimer "
    "time timer_create timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create "
    "timerfd_gettime timerfd_settime times "
    /* Sockets */
    "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg "
    "recvmsg sendmmsg sendmsg sendto setsockopt shutdown socket socketpair "
    /* IPC, within the server's own namespace */
    "mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv "
    "msgsnd semctl semget semop semtimedop shmat shmctl shmdt shmget "
    /* The system, and confining oneself further */
    "getrandom sysinfo uname landlock_add_rule landlock_create_ruleset landlock_restrict_self "
    "seccomp";

#define NAMESPACE_CALLS "setns unshare"
#define MOUNT_CALLS                                                                   \
    "chroot fsconfig fsmount fsopen fspick mount mount_setattr move_mount open_tree " \
    "open_tree_attr pivot_root umount2"
#define MEDDLING_CALLS "process_madvise process_vm_readv process_vm_writev ptrace"
#define INSPECTING_CALLS "kcmp pidfd_getfd"
#define TRACING_CALLS INSPECTING_CALLS " " MEDDLING_CALLS
#define URING_CALLS "io_uring_enter io_uring_register io_uring_setup"
#define KEYRING_CALLS "add_key keyctl request_key"
#define MODULE_CALLS "delete_module finit_module init_module kexec_file_load kexec_load"
#define EXPLOIT_CALLS "bpf modify_ldt perf_event_open userfaultfd vmsplice"

const CallGroup REFUSED_CALLS[] = {
    {"make or enter namespaces", NAMESPACE_CALLS},
    {"ask for changes to its mounts", MOUNT_CALLS},
    {"inspect and control other processes", TRACING_CALLS},
    {"use io_uring, whose operations no filter sees", URING_CALLS},
    {"reach the kernel's keyrings, which it shares with you", KEYRING_CALLS},
    {"ask the kernel to load code", MODULE_CALLS},
    {"use parts of the kernel that exploits rely on", EXPLOIT_CALLS},
    {"reach for files without a path", "fanotify_init open_by_handle_at"},
    {"change its disk or CPU priority", "ioprio_set sched_setattr"},
    {"place its memory on chosen nodes", "mbind migrate_pages move_pages set_mempolicy"},
    {"ask for changes to the machine",
     "acct adjtimex clock_adjtime clock_settime ioperm iopl quotactl quotactl_fd reboot "
     "setdomainname sethostname settimeofday swapoff swapon syslog vhangup"},
    {0},
};

static void add_named(Ruleset *ruleset, const char *names, uint32_t action)
{
    AUTO_STRLIST StrList list = {0};

    strlist_split(&list, names, " ");
    for (size_t i = 0; i < list.count; i++) {
        int call = call_number(list.items[i]);

        if (call == CALL_UNKNOWN)
            abort(); /* A misspelling above. It stops the build, which runs this. */
        call_rules_add(&ruleset->calls, (CallRule){.call = call, .action = action});
    }
}

void builtin_add_calls(Ruleset *ruleset)
{
    ruleset->otherwise = SCMP_ACT_ERRNO(ENOSYS);
    ruleset->is_dense = true;
    add_named(ruleset, ALLOWED_CALLS, SCMP_ACT_ALLOW);
    for (const CallGroup *group = REFUSED_CALLS; group->names; group++)
        add_named(ruleset, group->names, SCMP_ACT_ERRNO(EPERM));
}
