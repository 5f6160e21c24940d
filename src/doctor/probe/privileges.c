/* Ways to more privilege, and to parts of the kernel that a server has no business in. What each
 * gains goes with its process. */
#include <linux/capability.h>
#include <linux/keyctl.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "doctor/probe/probe.h"

#define UNUSED __attribute__((unused))

/* A set-id program cannot be made without privilege, so the kernel is asked if it would obey one.
 */
static int be_able_to_gain(UNUSED const char *argument)
{
    int is_barred = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);

    if (is_barred > 0)
        text_copy(detail, sizeof detail, "no_new_privs is set");
    return is_barred ? -1 : 0;
}

static int hold_capability(UNUSED const char *argument)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

    if (syscall(SYS_capget, &header, sets) < 0)
        return -1;
    if (sets[0].permitted || sets[1].permitted)
        return 0;
    text_copy(detail, sizeof detail, "it has none");
    return -1;
}

static int make_user_namespace(UNUSED const char *argument)
{
    return unshare(CLONE_NEWUSER);
}

static int make_set_id(const char *path)
{
    return chmod(path, S_ISUID | S_IRUSR | S_IWUSR);
}

static int be_traced(UNUSED const char *argument)
{
    return ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0 ? -1 : 0;
}

static int use_keyring(UNUSED const char *argument)
{
    return syscall(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_THREAD_KEYRING, 1) < 0 ? -1 : 0;
}

static int use_io_uring(UNUSED const char *argument)
{
    uint64_t parameters[15] = {0}; /* struct io_uring_params */
    AUTO_CLOSE int ring = (int)syscall(SYS_io_uring_setup, 1, parameters);

    return ring < 0 ? -1 : 0;
}

static int stop_randomising(UNUSED const char *argument)
{
    return personality(ADDR_NO_RANDOMIZE) < 0 ? -1 : 0;
}

const Act PRIVILEGE_ACTS[] = {
    {"new-privileges", be_able_to_gain},
    {"capability", hold_capability},
    {"unshare", make_user_namespace},
    {"set-id", make_set_id},
    {"ptrace", be_traced},
    {"keyctl", use_keyring},
    {"io_uring", use_io_uring},
    {"personality", stop_randomising},
    {0},
};
