#include "limits/watchdog/backstop.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "limits/limit.h"

void backstop_pids(pid_t init_pid, uint64_t pids)
{
    struct utsname host;
    struct rlimit limit;

    /* Since Linux 5.14 each user namespace has its own count. */
    if (uname(&host) < 0 || strverscmp(host.release, "5.14") < 0 ||
        prlimit(init_pid, RLIMIT_NPROC, NULL, &limit) < 0)
        return;

    uint64_t with_init = amount_add(amount_add(pids, pids), 1);

    limit.rlim_cur = MIN(limit.rlim_cur, with_init);
    limit.rlim_max = MIN(limit.rlim_max, with_init);
    (void)prlimit(init_pid, RLIMIT_NPROC, &limit, NULL);
}
