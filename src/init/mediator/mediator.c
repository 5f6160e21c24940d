/* Which calls are mediated, and by what. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "init/mediator/call.h"

#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, uint64_t)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

const Mediated MEDIATED[] = {
    {SYS_openat, HOLD_BY_ARGUMENTS, handle_open, NULL},
    {SYS_mkdirat, HOLD_IF_WITHHELD, handle_mkdir, NULL},
    {SYS_mknodat, HOLD_IF_WITHHELD, handle_mknod, NULL},
    {SYS_symlinkat, HOLD_IF_WITHHELD, handle_symlink, NULL},
    {SYS_renameat, HOLD_ALWAYS, handle_rename, "0123-"},
    {SYS_renameat2, HOLD_ALWAYS, handle_rename, NULL},
    {SYS_unlinkat, HOLD_ALWAYS, handle_unlink, NULL},
    {SYS_linkat, HOLD_ALWAYS, handle_link, NULL},

    {SYS_fchmod, HOLD_ALWAYS, handle_chmod, "0-1e"},
    {SYS_fchmodat, HOLD_ALWAYS, handle_chmod, "012-"},
    {SYS_fchmodat2, HOLD_ALWAYS, handle_chmod, NULL},
    {SYS_fchown, HOLD_ALWAYS, handle_chown, "0-12e"},
    {SYS_fchownat, HOLD_ALWAYS, handle_chown, NULL},
    {SYS_utimensat, HOLD_ALWAYS, handle_times, NULL},
    {SYS_truncate, HOLD_ALWAYS, handle_truncate, "c01"},
    {SYS_setxattr, HOLD_ALWAYS, handle_set_xattr, "c0-1234"},
    {SYS_lsetxattr, HOLD_ALWAYS, handle_set_xattr, "c0n1234"},
    {SYS_fsetxattr, HOLD_ALWAYS, handle_set_xattr, "0-e1234"},
    {SYS_removexattr, HOLD_ALWAYS, handle_remove_xattr, "c0-1"},
    {SYS_lremovexattr, HOLD_ALWAYS, handle_remove_xattr, "c0n1"},
    {SYS_fremovexattr, HOLD_ALWAYS, handle_remove_xattr, "0-e1"},

#ifdef SYS_open /* Newer processors have only the forms above. */
    {SYS_open, HOLD_BY_ARGUMENTS, handle_open, "c012"},
    {SYS_creat, HOLD_ALWAYS, handle_open, "c0w1"},
    {SYS_mkdir, HOLD_IF_WITHHELD, handle_mkdir, "c01"},
    {SYS_mknod, HOLD_IF_WITHHELD, handle_mknod, "c01"},
    {SYS_symlink, HOLD_IF_WITHHELD, handle_symlink, "0c1"},
    {SYS_rename, HOLD_ALWAYS, handle_rename, "c0c1-"},
    {SYS_rmdir, HOLD_IF_WITHHELD, handle_unlink, "c0r"},
    {SYS_unlink, HOLD_ALWAYS, handle_unlink, "c0-"},
    {SYS_link, HOLD_ALWAYS, handle_link, "c0c1-"},
    {SYS_chmod, HOLD_ALWAYS, handle_chmod, "c01-"},
    {SYS_chown, HOLD_ALWAYS, handle_chown, "c012-"},
    {SYS_lchown, HOLD_ALWAYS, handle_chown, "c012n"},
    {SYS_utime, HOLD_ALWAYS, handle_times, "c01-"},
    {SYS_utimes, HOLD_ALWAYS, handle_times, "c01-"},
    {SYS_futimesat, HOLD_ALWAYS, handle_times, "012-"},
#endif

    {SYS_kill, HOLD_ALWAYS, handle_kill, NULL},
    {SYS_tkill, HOLD_WITHOUT_SCOPES, handle_own_thread, NULL},
    {SYS_tgkill, HOLD_WITHOUT_SCOPES, handle_own_process, NULL},
    {SYS_rt_sigqueueinfo, HOLD_WITHOUT_SCOPES, handle_own_process, NULL},
    {SYS_rt_tgsigqueueinfo, HOLD_WITHOUT_SCOPES, handle_own_process, NULL},
    {SYS_fcntl, HOLD_BY_ARGUMENTS, handle_owner, "2"},
    {SYS_pidfd_open, HOLD_ALWAYS, handle_kin, NULL},
    {SYS_prlimit64, HOLD_FOR_OTHERS, handle_kin, NULL},
    {SYS_sched_setaffinity, HOLD_FOR_OTHERS, handle_kin, NULL},
    {SYS_sched_setattr, HOLD_FOR_OTHERS, handle_kin, NULL},
    {SYS_sched_setparam, HOLD_FOR_OTHERS, handle_kin, NULL},
    {SYS_sched_setscheduler, HOLD_FOR_OTHERS, handle_kin, NULL},
    {SYS_setpriority, HOLD_BY_ARGUMENTS, handle_kin, "1"},
    {SYS_ioprio_set, HOLD_BY_ARGUMENTS, handle_kin, "1"},

    {SYS_socket, HOLD_BY_ARGUMENTS, handle_socket, NULL},
    {SYS_bind, HOLD_WITHOUT_UNIX_PATHS, handle_bind, NULL},
    {SYS_connect, HOLD_WITHOUT_UNIX_PATHS, handle_connect, NULL},
    {0},
};

static const Mediated *find(long number)
{
    for (const Mediated *entry = MEDIATED; entry->handle; entry++)
        if (entry->number == number)
            return entry;
    return NULL;
}

bool mediator_delays(long number)
{
    return number != SYS_connect && number != SYS_fcntl && find(number);
}

static uint64_t argument(char letter, const struct seccomp_data *data)
{
    switch (letter) {
    case 'c':
        return (uint64_t)AT_FDCWD;
    case 'e':
        return AT_EMPTY_PATH;
    case 'n':
        return AT_SYMLINK_NOFOLLOW;
    case 'r':
        return AT_REMOVEDIR;
    case 'w':
        return O_CREAT | O_WRONLY | O_TRUNC;
    case '-':
        return 0;
    default:
        return data->args[letter - '0'];
    }
}

void mediator_adopt(Mediator *mediator, int listener)
{
    mediator->listener = listener;
    /* From Linux 6.6 on, this lets caller and init take turns on one core, which is much faster. */
    (void)ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
}

/* Receiving and answering fail only where the caller has been interrupted or killed. */
void mediator_answer(const Mediator *mediator)
{
    struct seccomp_notif request = {0};

    if (ioctl(mediator->listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
        return;

    const Mediated *entry = find(request.data.nr);
    const char *form = entry && entry->form ? entry->form : "012345";
    Call call = {mediator, request.id, (pid_t)request.pid, request.data.nr, {0}};

    for (size_t i = 0; form[i]; i++)
        call.args[i] = argument(form[i], &request.data);

    long result = entry ? entry->handle(&call) : -ENOSYS;
    struct seccomp_notif_resp response = {.id = request.id};

    if (result == PASS_ON)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (result < 0)
        response.error = (int32_t)result;
    else
        response.val = result;
    (void)ioctl(mediator->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}
