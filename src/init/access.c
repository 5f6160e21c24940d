#include "init/access.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/landlock.h"
#include "base/path.h"
#include "base/text.h"

enum {
    MAX_SPREAD_ENTRIES = 10000
};

const Rule *access_rule(const Access *access, const char *path)
{
    static const Rule nothing = {.path = "", .is_folder = true};

    for (size_t i = access->count; i-- > 0;)
        if (path_is_within(path, access->items[i].path))
            return &access->items[i];
    return &nothing;
}

bool access_is_pinned(const Access *access, const char *path)
{
    for (size_t i = 0; i < access->count; i++)
        if (path_is_within(access->items[i].path, path))
            return true;
    return false;
}

static void list_rules(const Job *job, Access *access)
{
    for (size_t i = 0; i < job->paths.count; i++) {
        uint64_t rights = job->expected[i].flags & ALL_RIGHTS;

        *LIST_APPEND(access) = (Rule){job->paths.items[i], rights, rights, true};
    }
    for (size_t outer = 0; outer < access->count; outer++) {
        Rule *rule = &access->items[outer];

        for (size_t inner = outer + 1; rule->kernel && inner < access->count; inner++)
            if (path_is_within(access->items[inner].path, rule->path))
                rule->kernel &= access->items[inner].rights;
        access->withheld |= rule->rights & ~rule->kernel;
    }
}

/* Nobody can execute or connect on the server's behalf, so these rights go to each entry that holds
 * no other rule. An entry that is missed here can still be read, through the mediator. */
static int spread(const Access *access, const char *folder, uint64_t rights, int ruleset, int abi,
                  Error *err)
{
    AUTO_STRLIST StrList names = {0};
    Error ignored;

    (void)dir_list(AT_FDCWD, folder, MAX_SPREAD_ENTRIES, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = path_join(folder, names.items[i]);
        AUTO_CLOSE int fd = open_no_links(AT_FDCWD, path, O_PATH, 0);

        if (fd < 0 || text_equal(access_rule(access, path)->path, path))
            continue;
        if (access_is_pinned(access, path) ? spread(access, path, rights, ruleset, abi, err) < 0
                                           : landlock_allow(ruleset, abi, fd, rights, err) < 0)
            return -1;
    }
    return 0;
}

static int apply_rule(const Job *job, Access *access, size_t index, int own, int servers,
                      Error *err)
{
    Rule *rule = &access->items[index];
    uint64_t to_spread = rule->rights & ~rule->kernel & (ALLOW_READ | ALLOW_SOCKETS);
    int abi = job->settings.landlock_abi;
    AUTO_CLOSE int fd = -1;
    struct stat status;

    if (!rule->rights)
        return 0;
    if (verify_path(job, index, &fd, err) < 0)
        return job->expected[index].flags & MAY_BE_ABSENT ? 0 : -1;
    if (fstat(fd, &status) < 0)
        return error_errno(err, "cannot look at %s", rule->path);
    rule->is_folder = S_ISDIR(status.st_mode);
    if (landlock_allow(own, abi, fd, rule->rights, err) < 0 ||
        (rule->kernel && landlock_allow(servers, abi, fd, rule->kernel, err) < 0))
        return error_wrap(err, "%s", rule->path);
    return to_spread ? spread(access, rule->path, to_spread | ALLOW_READ, servers, abi, err) : 0;
}

int access_set_up(const Job *job, Access *ret, int *ret_ruleset, Error *err)
{
    int abi = job->settings.landlock_abi;
    AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int own = -1;
    AUTO_CLOSE int servers = -1;

    /* Init reads anywhere: in /proc, and in files that the host has put in place of granted ones.
     */
    if (landlock_begin(abi, &own, err) < 0 || landlock_begin(abi, &servers, err) < 0 ||
        landlock_allow(own, abi, root, ALLOW_READ, err) < 0)
        return -1;

    AUTO_FREE char *ways = path_join(job->settings.scratch, SCRATCH_WAYS);

    ret->ways = open_no_links(AT_FDCWD, ways, O_PATH | O_DIRECTORY, 0);
    if (ret->ways < 0)
        return error_errno(err, "cannot open %s", ways);
    if (landlock_allow(own, abi, ret->ways, ALLOW_WRITE, err) < 0)
        return -1;
    list_rules(job, ret);
    for (size_t i = 0; i < ret->count; i++)
        if (apply_rule(job, ret, i, own, servers, err) < 0)
            return -1;
    if (syscall(SYS_landlock_restrict_self, own, 0) < 0)
        return error_errno(err, "cannot apply Landlock");
    *ret_ruleset = take_fd(&servers);
    return 0;
}
