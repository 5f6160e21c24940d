#include "base/path_calls.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

static const PathCall CALLS[] = {
    {SYS_openat, PATH_CALL_OPEN, 0, 1, -1},
    {SYS_openat2, PATH_CALL_OPEN_HOW, 0, 1, -1},
    {SYS_newfstatat, PATH_CALL_STAT, 0, 1, 3},
    {SYS_statx, PATH_CALL_STAT, 0, 1, 2},
    {SYS_statfs, PATH_CALL_STAT, -1, 0, -1},
    {SYS_chdir, PATH_CALL_STAT, -1, 0, -1},
    {SYS_inotify_add_watch, PATH_CALL_STAT, -1, 1, -1},
    {SYS_readlinkat, PATH_CALL_LSTAT, 0, 1, -1},
    {SYS_faccessat, PATH_CALL_STAT, 0, 1, -1},
    {SYS_faccessat2, PATH_CALL_STAT, 0, 1, -1},
    {SYS_execve, PATH_CALL_EXECUTE, -1, 0, -1},
    {SYS_execveat, PATH_CALL_EXECUTE, 0, 1, -1},
    {SYS_truncate, PATH_CALL_CHANGE, -1, 0, -1},
    {SYS_fchmodat, PATH_CALL_CHANGE, 0, 1, -1},
    {SYS_utimensat, PATH_CALL_CHANGE, 0, 1, -1},
    {SYS_mkdirat, PATH_CALL_MKDIR, 0, 1, -1},
    {SYS_mknodat, PATH_CALL_NAME, 0, 1, -1},
    {SYS_unlinkat, PATH_CALL_NAME, 0, 1, -1},
    {SYS_symlinkat, PATH_CALL_NAME, 1, 2, -1},
    {SYS_linkat, PATH_CALL_NAME, 2, 3, -1},
    {SYS_renameat, PATH_CALL_RENAME, 0, 1, -1},
    {SYS_renameat2, PATH_CALL_RENAME, 0, 1, -1},
    {SYS_connect, PATH_CALL_CONNECT, -1, 1, -1},
#ifdef SYS_open
    {SYS_open, PATH_CALL_OPEN, -1, 0, -1},
    {SYS_creat, PATH_CALL_CREATE, -1, 0, -1},
    {SYS_stat, PATH_CALL_STAT, -1, 0, -1},
    {SYS_lstat, PATH_CALL_LSTAT, -1, 0, -1},
    {SYS_readlink, PATH_CALL_LSTAT, -1, 0, -1},
    {SYS_access, PATH_CALL_STAT, -1, 0, -1},
    {SYS_chmod, PATH_CALL_CHANGE, -1, 0, -1},
    {SYS_mkdir, PATH_CALL_MKDIR, -1, 0, -1},
    {SYS_mknod, PATH_CALL_NAME, -1, 0, -1},
    {SYS_unlink, PATH_CALL_NAME, -1, 0, -1},
    {SYS_rmdir, PATH_CALL_NAME, -1, 0, -1},
    {SYS_symlink, PATH_CALL_NAME, -1, 1, -1},
    {SYS_link, PATH_CALL_NAME, -1, 1, -1},
    {SYS_rename, PATH_CALL_RENAME, -1, 0, -1},
#endif
};

const PathCall *path_call_find(int number)
{
    for (size_t i = 0; i < ARRAY_LEN(CALLS); i++)
        if (CALLS[i].number == number)
            return &CALLS[i];
    return NULL;
}

/* The architecture goes unchecked: the policy's filter refuses the calls of any other. */
int path_calls_hold(int *ret_listener, Error *err)
{
    const size_t count = ARRAY_LEN(CALLS);
    struct sock_filter steps[ARRAY_LEN(CALLS) + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [ARRAY_LEN(CALLS) + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    const struct sock_fprog program = {ARRAY_LEN(steps), steps};
    const unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER;

    for (size_t i = 0; i < count; i++)
        steps[i + 1] = (struct sock_filter)BPF_JUMP(
            BPF_JMP | BPF_JEQ | BPF_K, (unsigned)CALLS[i].number, (unsigned char)(count - i), 0);
    /* From Linux 5.19, a signal need not interrupt a call that is being read. */
    *ret_listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                 flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &program);
    if (*ret_listener < 0 && errno == EINVAL)
        *ret_listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    if (*ret_listener >= 0)
        return 0;
    if (errno == EBUSY)
        return error_set(err, EBUSY, "another program already watches these system calls");
    return error_errno(err, "cannot watch the server's system calls");
}
