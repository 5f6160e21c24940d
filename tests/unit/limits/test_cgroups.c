/* Plain folders stand in for a delegated v2 cgroup. One that holds a file cannot be removed, as a
 * cgroup that holds a process cannot. */
#include "scratch.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "limits/cgroup/cgroups.h"
#include "limits/kernel_file.h"

/* As the kernel does, gives each new cgroup its list of processes. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int mkdirat(int parent, const char *name, mode_t mode)
{
    if (syscall(SYS_mkdirat, parent, name, mode) < 0)
        return -1;

    AUTO_CLOSE int folder = openat(parent, name, O_PATH | O_CLOEXEC);

    return mknodat(folder, "cgroup.procs", S_IFREG | 0600, 0);
}

static void assert_last_change(const char *change)
{
    KernelFile file;

    assert_true(kernel_file_read(AT_FDCWD, "cgroup.subtree_control", &file));
    assert_string_equal(file.text, change);
}

static void the_controllers_stay_while_the_tree_does(void **state)
{
    const OwnCgroups own = {.v2 = *state};
    const bool wanted[CONTROLLER_COUNT] = {[CONTROLLER_MEMORY] = true};
    Offer offer = {.controllers[CONTROLLER_MEMORY] = MEANS_CGROUP_V2};
    Cgroups *cgroups = cgroups_new();
    Error err;

    scratch_write("cgroup.type", "domain\n");
    scratch_write("cgroup.subtree_control", "");
    assert_int_equal(cgroups_make(cgroups, &own, MEANS_CGROUP_V2, &offer, wanted, "x", &err), 0);

    cgroups_remove(cgroups);
    assert_last_change("+memory");

    assert_int_equal(unlinkat(cgroups_folder(cgroups, CONTROLLER_MEMORY), "cgroup.procs", 0), 0);
    cgroups_remove(cgroups);
    assert_last_change("-memory");
    cgroups_free(cgroups);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_controllers_stay_while_the_tree_does),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
