#include "net/socket_maker.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/capabilities.h"
#include "base/cleanup.h"
#include "base/fdpass.h"

#if defined(__x86_64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define ALLOW(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static int load_filter(void)
{
    struct sock_filter instructions[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCHITECTURE, 1, 0),
        REFUSE,
        LOAD(nr),
        ALLOW(SYS_read),
        ALLOW(SYS_socket),
        ALLOW(SYS_sendmsg),
        ALLOW(SYS_close),
        ALLOW(SYS_sigaltstack), /* AddressSanitizer calls it on the way to _exit. */
        ALLOW(SYS_exit_group),
        REFUSE,
    };
    const struct sock_fprog program = {ARRAY_LEN(instructions), instructions};

    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static int close_all_but(int kept)
{
    if (kept > 0 && syscall(SYS_close_range, 0, kept - 1, 0) < 0)
        return -1;
    return (int)syscall(SYS_close_range, kept + 1, ~0U, 0);
}

int socket_maker_confine(int channel, Error *err)
{
    /* Its memory is a copy of the supervisor's, so nobody may read it. */
    if (close_all_but(channel) < 0 || chdir("/") < 0 || prctl(PR_SET_NAME, "mcpcage-publish") < 0 ||
        capabilities_drop(0) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || load_filter() < 0)
        return error_errno(err, "cannot confine the process that serves published ports");
    return 0;
}

void socket_maker_serve(int channel)
{
    int family;

    while (TEMP_FAILURE_RETRY(read(channel, &family, sizeof family)) == sizeof family) {
        AUTO_CLOSE int fd = socket(family == AF_INET ? AF_INET : AF_INET6,
                                   SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        int failure = fd < 0 ? errno : 0;

        if (fdpass_send(channel, &failure, sizeof failure, &fd, fd < 0 ? 0 : 1) < 0)
            return;
    }
}

int socket_maker_request(int channel, int family)
{
    Attachments attached = {0};
    int failure = EPIPE;

    if (fdpass_send(channel, &family, sizeof family, NULL, 0) < 0 ||
        fdpass_receive(channel, &failure, sizeof failure, &attached) < 0)
        return -1;
    if (attached.count == 1)
        return attached.fds[0];
    errno = failure;
    return -1;
}
