#include "base/landlock.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "init/init.h"

enum {
    READING = ACCESS_EXECUTE | ACCESS_READ_FILE | ACCESS_READ_DIR,
    WRITING = ACCESS_WRITE_FILE | ACCESS_TRUNCATE | ACCESS_REMOVE_DIR | ACCESS_REMOVE_FILE |
              ACCESS_MAKE_DIR | ACCESS_MAKE_REG | ACCESS_MAKE_SOCK | ACCESS_MAKE_FIFO |
              ACCESS_MAKE_SYM | ACCESS_REFER,
    USING_DEVICES = ACCESS_WRITE_FILE | ACCESS_TRUNCATE | ACCESS_DEVICE_IOCTL,
    ON_FILES = ACCESS_EXECUTE | ACCESS_READ_FILE | USING_DEVICES | ACCESS_UNIX_PATH,
};

int landlock_begin(int abi, int *ret_ruleset, Error *err)
{
    /* The network is left to its namespace: Landlock knows ports, but not hosts. */
    const LandlockRuleset handled = {
        .handled_files = landlock_known_access(abi),
        .scoped = abi >= LANDLOCK_ABI_SCOPES ? SCOPE_ABSTRACT_UNIX | SCOPE_SIGNAL : 0,
    };
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);

    if (ruleset < 0)
        return error_errno(err, "cannot make a Landlock ruleset");
    *ret_ruleset = ruleset;
    return 0;
}

int landlock_allow(int ruleset, int abi, int fd, uint64_t path_flags, Error *err)
{
    LandlockRule rule = {.allowed = ACCESS_READ_DIR, .fd = fd};
    struct stat status;

    if (fstat(fd, &status) < 0)
        return error_errno(err, "cannot add a Landlock rule");
    rule.allowed |= path_flags & ALLOW_READ ? READING : 0;
    rule.allowed |= path_flags & ALLOW_WRITE ? WRITING : 0;
    rule.allowed |= path_flags & ALLOW_DEVICES ? USING_DEVICES : 0;
    rule.allowed |= path_flags & ALLOW_SOCKETS ? ACCESS_UNIX_PATH : 0;
    rule.allowed &= landlock_known_access(abi) & (S_ISDIR(status.st_mode) ? UINT64_MAX : ON_FILES);
    if (rule.allowed &&
        syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_BENEATH, &rule, 0) < 0)
        return error_errno(err, "cannot add a Landlock rule");
    return 0;
}
