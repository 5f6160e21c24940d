#include "plan/seccomp/library.h"

#include <dlfcn.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "base/text.h"
#include "policy/spelling.h"

/* Calls that libseccomp 2.5.0 cannot name. They are numbered alike on every processor. */
enum {
    FIRST_RECENT_CALL = 436
};
static const char RECENT_CALLS[][24] = {
    "close_range",
    "openat2",
    "pidfd_getfd",
    "faccessat2",
    "process_madvise",
    "epoll_pwait2",
    "mount_setattr",
    "quotactl_fd",
    "landlock_create_ruleset",
    "landlock_add_rule",
    "landlock_restrict_self",
    "memfd_secret",
    "process_mrelease",
    "futex_waitv",
    "set_mempolicy_home_node",
    "cachestat",
    "fchmodat2",
    "map_shadow_stack",
    "futex_wake",
    "futex_wait",
    "futex_requeue",
    "statmount",
    "listmount",
    "lsm_get_self_attr",
    "lsm_set_self_attr",
    "lsm_list_modules",
    "mseal",
    "setxattrat",
    "getxattrat",
    "listxattrat",
    "removexattrat",
    "open_tree_attr",
    "file_getattr",
    "file_setattr",
};

static SeccompLibrary loaded;

/* libseccomp makes only the actions that the running kernel owns up to. A build's machine may not
 * say, as under qemu-user, while every kernel that mcpcage runs on has those of Linux 4.14. */
static void assume_actions(void *handle)
{
    const unsigned level_of_kill_process = 3;
    __typeof__(seccomp_api_get) *get = dlsym(handle, "seccomp_api_get");
    __typeof__(seccomp_api_set) *set = dlsym(handle, "seccomp_api_set");

    if (get && set && get() < level_of_kill_process)
        (void)!set(level_of_kill_process); /* If it fails, so does making the filter. */
}

int seccomp_library_load(Error *err)
{
    if (loaded.init)
        return 0;

    void *handle = dlopen("libseccomp.so.2", RTLD_NOW | RTLD_LOCAL);

    if (!handle) {
        error_set(err, ELIBACC, "an adjusted seccomp filter needs libseccomp: %s", dlerror());
        return error_mend(err, "install libseccomp2 (libseccomp on Fedora and Arch)");
    }

    SeccompLibrary found = {
        .init = dlsym(handle, "seccomp_init"),
        .release = dlsym(handle, "seccomp_release"),
        .attr_set = dlsym(handle, "seccomp_attr_set"),
        .rule_add_array = dlsym(handle, "seccomp_rule_add_array"),
        .export_bpf = dlsym(handle, "seccomp_export_bpf"),
        .resolve_name = dlsym(handle, "seccomp_syscall_resolve_name"),
        .resolve_number = dlsym(handle, "seccomp_syscall_resolve_num_arch"),
    };

    if (!found.init || !found.release || !found.attr_set || !found.rule_add_array ||
        !found.export_bpf || !found.resolve_name || !found.resolve_number) {
        (void)dlclose(handle);
        error_set(err, ELIBBAD, "the installed libseccomp lacks a function that mcpcage needs");
        return error_mend(err, "install libseccomp 2.5 or later");
    }
    assume_actions(handle);
    loaded = found;
    return 0;
}

const SeccompLibrary *seccomp_library(void)
{
    return &loaded;
}

int call_number(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(RECENT_CALLS); i++)
        if (text_equal(name, RECENT_CALLS[i]))
            return FIRST_RECENT_CALL + (int)i;
    return loaded.resolve_name(name);
}

char *call_name(int number)
{
    if (number >= FIRST_RECENT_CALL && number < FIRST_RECENT_CALL + (int)ARRAY_LEN(RECENT_CALLS))
        return xstrdup(RECENT_CALLS[number - FIRST_RECENT_CALL]);
    return must_have(loaded.resolve_number(SCMP_ARCH_NATIVE, number));
}

void call_names(StrList *names)
{
    for (int number = 0; number < FIRST_RECENT_CALL; number++) {
        char *known = loaded.resolve_number(SCMP_ARCH_NATIVE, number);

        if (known)
            strlist_take(names, known);
    }
    for (size_t i = 0; i < ARRAY_LEN(RECENT_CALLS); i++)
        strlist_add(names, RECENT_CALLS[i]);
}

int call_unknown(const char *name, Error *err)
{
    AUTO_STRLIST StrList names = {0};

    call_names(&names);

    const char *nearest = spelling_nearest(name, &names);

    error_set(err, EINVAL, "'%s' is not a system call", name);
    if (nearest)
        return error_mend(err, "did you mean '%s'?", nearest);
    return error_mend(err, "'man 2 syscalls' lists the names");
}
