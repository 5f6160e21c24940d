#include "unit.h"

#include "limits/cgroup/hierarchy.h"

static void controllers_mounted_together_share_a_folder(void **state)
{
    (void)state;
    AUTO_OWN_CGROUPS OwnCgroups own;

    own_cgroups_parse(
        "5:cpuset:/c\n4:cpu,cpuacct:/a:b\n3:memory,pids:/m\n1:name=systemd:/s\n0::/u\n",
        "30 1 0:1 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
        "31 1 0:2 / /cg/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
        "32 1 0:3 / /cg/both rw - cgroup none rw,memory,pids\n"
        "33 1 0:4 / /cg/unified rw - cgroup2 cgroup2 rw,nsdelegate\n",
        &own);
    assert_string_equal(own.v1[CONTROLLER_CPU], "/cg/cpu,cpuacct/a:b");
    assert_string_equal(own.v1[CONTROLLER_MEMORY], "/cg/both/m");
    assert_string_equal(own.v1[CONTROLLER_PIDS], "/cg/both/m");
    assert_null(own.v1[CONTROLLER_IO]);
    assert_string_equal(own.v2, "/cg/unified/u");
    assert_string_equal(own.v2_mount, "/cg/unified");
}

static void a_mount_may_show_only_a_subtree(void **state)
{
    (void)state;
    AUTO_OWN_CGROUPS OwnCgroups own;

    own_cgroups_parse("3:memory:/docker/ab/job\n2:pids:/docker/abc\n",
                      "32 1 0:3 /docker/ab /my\\040cg rw - cgroup cgroup rw,memory\n"
                      "33 1 0:4 /docker/ab /pids rw - cgroup cgroup rw,pids\n",
                      &own);
    assert_string_equal(own.v1[CONTROLLER_MEMORY], "/my cg/job");
    assert_null(own.v1[CONTROLLER_PIDS]);
}

static void nothing_outside_the_cgroup_namespace_is_ours(void **state)
{
    (void)state;
    AUTO_OWN_CGROUPS OwnCgroups own;

    own_cgroups_parse("3:memory:/\n0::/../other\n",
                      "32 1 0:3 /../.. /memory rw - cgroup cgroup rw,memory\n"
                      "33 1 0:4 / /unified rw - cgroup2 cgroup2 rw\n",
                      &own);
    assert_null(own.v1[CONTROLLER_MEMORY]);
    assert_null(own.v2);
}

static void broken_lines_are_passed_over(void **state)
{
    (void)state;
    AUTO_OWN_CGROUPS OwnCgroups own;

    own_cgroups_parse("junk\n1:\n0::/\n",
                      " - cgroup\n1 2 - cgroup2 x\n33 1 0:4 / /cg\\4 rw - cgroup2 cgroup2 rw",
                      &own);
    assert_string_equal(own.v2, "/cg\\4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controllers_mounted_together_share_a_folder),
        cmocka_unit_test(a_mount_may_show_only_a_subtree),
        cmocka_unit_test(nothing_outside_the_cgroup_namespace_is_ours),
        cmocka_unit_test(broken_lines_are_passed_over),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
