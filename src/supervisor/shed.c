/* The supervisor parses bytes from the server, so it keeps as little power as it can. */
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/capabilities.h"
#include "base/cleanup.h"
#include "supervisor/run.h"

/* For removing cgroups and mount points, and for measuring a server that is another user. */
#define KEPT_CAPABILITIES \
    (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_SYS_PTRACE) | CAP_TO_MASK(CAP_KILL))

static int load_filter(bool may_inspect)
{
#ifdef __SANITIZE_ADDRESS__
    (void)may_inspect;
    return 0; /* The leak checker stops threads with ptrace, and reports run a symbolizer. */
#else
    const SeccompFilter filter = seccomp_supervisor_filter(may_inspect);
    const struct sock_fprog program = {
        .len = (unsigned short)(filter.size / sizeof(struct sock_filter)),
        .filter = (struct sock_filter *)filter.bpf,
    };

    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) ? -1
                                                                                              : 0;
#endif
}

int shed_privileges(bool may_inspect, Error *err)
{
    if (capabilities_drop(KEPT_CAPABILITIES) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        load_filter(may_inspect) < 0)
        return error_errno(err, "the supervisor cannot give up its privileges");
    return 0;
}
