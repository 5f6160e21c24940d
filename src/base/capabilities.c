#include "base/capabilities.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

int capabilities_drop(uint32_t kept)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    struct __user_cap_data_struct left[_LINUX_CAPABILITY_U32S_3] = {0};

    if (kept && syscall(SYS_capget, &header, held) < 0)
        return -1;
    left[0].permitted = held[0].permitted & kept;
    left[0].effective = left[0].permitted;
    return (int)syscall(SYS_capset, &header, left);
}
