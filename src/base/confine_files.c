#include "base/confine.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/landlock.h"

static int allow_paths(int ruleset, const char *const *paths, uint64_t access, Error *err)
{
    for (; access && paths && *paths; paths++) {
        AUTO_CLOSE int fd = open(*paths, O_PATH | O_CLOEXEC);
        struct stat status;

        if (fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
            continue;
        if (fd < 0 || fstat(fd, &status) < 0)
            return error_errno(err, "cannot open %s", *paths);

        const LandlockRule rule = {
            S_ISDIR(status.st_mode) ? access : access & ~(uint64_t)ACCESS_READ_DIR, fd};

        if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_BENEATH, &rule, 0) < 0)
            return error_errno(err, "cannot add a Landlock rule for %s", *paths);
    }
    return 0;
}

static int landlock_version(void)
{
#ifdef __SANITIZE_ADDRESS__
    return 0; /* The sanitizers read /proc and the program, and write their reports anywhere. */
#else
    return (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_ASK_VERSION);
#endif
}

int confine_to_files(const Reach *reach, Error *err)
{
    int abi = landlock_version();

    if (abi <= 0)
        return 0;

    /* Signals are left to seccomp, which can name children that are older than the domain. */
    const LandlockRuleset handled = {
        .handled_files = landlock_known_access(abi),
        .handled_network =
            abi >= LANDLOCK_ABI_TCP && !reach->uses_tcp ? ACCESS_BIND_TCP | ACCESS_CONNECT_TCP : 0,
        .scoped = abi >= LANDLOCK_ABI_SCOPES ? SCOPE_ABSTRACT_UNIX : 0,
    };
    AUTO_CLOSE int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);

    if (ruleset < 0)
        return error_errno(err, "cannot make a Landlock ruleset");
    if (allow_paths(ruleset, reach->readable, ACCESS_READ_FILE | ACCESS_READ_DIR, err) < 0 ||
        allow_paths(ruleset, reach->sockets, handled.handled_files & ACCESS_UNIX_PATH, err) < 0)
        return -1;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
        return error_errno(err, "cannot apply Landlock");
    return 0;
}
