#include <errno.h>

#include "base/cleanup.h"
#include "plan/remedy.h"
#include "unit.h"

static Platform host_of(const char *os_release)
{
    Platform host = {.has_user_namespaces = true,
                     .max_user_namespaces = 1000,
                     .unprivileged_userns_clone = SYSCTL_ABSENT,
                     .apparmor_restricts_userns = SYSCTL_ABSENT};

    distro_parse(os_release, &host.distro);
    return host;
}

static void derivatives_take_their_nearest_ancestor(void **state)
{
    static const char *const cases[][2] = {
        {"ID=debian\nVERSION_ID=\"12\"\n", "debian"},
        {"ID=raspbian\nID_LIKE=debian\n", "debian"},
        {"ID=ubuntu\nID_LIKE=debian\n", "ubuntu"},
        {"ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n", "ubuntu"},
        {"VERSION_ID=41\nID=fedora\n", "fedora"},
        {"ID=\"rhel\"\nID_LIKE=\"fedora\"\n", "rhel"},
        {"ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n", "rhel"},
        {"ID=\"ol\"\nID_LIKE=\"fedora\"\n", "rhel"},
        {"ID=arch", "arch"},
        {"ID='manjaro'\r\nID_LIKE='arch'\r\n", "arch"},
        {"# ID=debian\nID=nixos\nVARIANT_ID=fedora\n", "other"},
        {"ID=\"", "other"},
        {"", "other"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_string_equal(distro_family_name(host_of(cases[i][0]).distro.family), cases[i][1]);
}

static void each_family_has_a_command_for_each_need(void **state)
{
    static const char *const families[][2] = {{"ID=debian", "sudo apt install firejail"},
                                              {"ID=ubuntu", "sudo apt install firejail"},
                                              {"ID=fedora", "sudo dnf install firejail"},
                                              {"ID=rhel", "sudo dnf install firejail"},
                                              {"ID=almalinux\nID_LIKE=rhel",
                                               "sudo dnf install epel-release && sudo dnf install "
                                               "firejail"},
                                              {"ID=arch", "sudo pacman -S firejail"}};
    Error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(families); i++) {
        const Platform host = host_of(families[i][0]);

        for (Need need = 0; need < NEED_COUNT; need++) {
            remedy_install(&err, &host, need);
            assert_non_null(remedy_command(err.mend));
            assert_memory_equal(remedy_command(err.mend), "sudo ", 5);
        }
        remedy_install(&err, &host, NEED_FIREJAIL);
        assert_string_equal(remedy_command(err.mend), families[i][1]);
    }

    const Platform unknown = host_of("ID=nixos");

    remedy_install(&err, &unknown, NEED_BUBBLEWRAP);
    assert_contains(err.mend, "install bubblewrap");
    assert_null(remedy_command(err.mend));
}

static void root_is_not_told_to_use_sudo(void **state)
{
    Platform host = host_of("ID=debian");
    Error err;

    (void)state;
    host.is_root = true;
    host.max_user_namespaces = 0;
    remedy_namespaces(&err, &host, "");
    assert_string_equal(remedy_command(err.mend),
                        "echo user.max_user_namespaces=15000 | tee -a /etc/sysctl.d/99-userns.conf "
                        "&& sysctl -w user.max_user_namespaces=15000");
}

static void assert_mend(const Platform *host, const char *symptom, const char *part)
{
    Error err = {.mend = "untouched"};

    remedy_namespaces(&err, host, symptom);
    assert_contains(err.mend, part);
}

static void a_failure_to_make_namespaces_is_traced_to_its_cause(void **state)
{
    static const char refused[] = "bwrap: No permissions to create new namespace";
    const Platform plain = host_of("ID=ubuntu");
    Platform host = plain;

    (void)state;
    assert_mend(&host, "bwrap: execvp x: No such file or directory", "untouched");
    assert_mend(&host, "bwrap: setting up uid map: Permission denied", "apparmor_parser -r");
    assert_mend(&host, "bwrap: loopback: Failed RTM_NEWADDR", "apparmor_parser -r");
    assert_mend(&host, "bwrap: Can't mount proc on /newroot/proc", "systempaths=unconfined");
    assert_mend(&host, refused, "a chroot");
    host.apparmor_restricts_userns = 1;
    assert_mend(&host, refused, "apparmor_parser -r");
    host.is_filtered = true;
    assert_mend(&host, refused, "RestrictNamespaces");
    host.container = CONTAINER_DOCKER;
    assert_mend(&host, refused, "seccomp=unconfined");
    assert_mend(&host, "bwrap: Failed to make / slave: Permission denied", "apparmor=unconfined");
    host.container = CONTAINER_PODMAN;
    assert_mend(&host, "bwrap: Can't mount proc on /newroot/proc", "unmask=ALL");

    host = plain;
    host.unprivileged_userns_clone = 0;
    assert_mend(&host, refused, "sysctl -w kernel.unprivileged_userns_clone=1");
    host.is_root = true;
    assert_mend(&host, refused, "a chroot");
    host.has_user_namespaces = false;
    assert_mend(&host, refused, "CONFIG_USER_NS");
}

static void kernels_and_boot_flags_follow_the_distribution(void **state)
{
    static const char *const cases[][3] = {
        {"ID=debian\nVERSION_ID=12", "apt install linux-image-6.12-", "sudo update-grub"},
        {"ID=debian\nVERSION_ID=11", "a later release", "sudo update-grub"},
        {"ID=ubuntu\nVERSION_ID=24.04", "linux-generic-hwe-24.04", "sudo update-grub"},
        {"ID=ubuntu\nVERSION_ID=23.04", "a later release", "sudo update-grub"},
        {"ID=fedora", "dnf upgrade kernel", "grubby --update-kernel=ALL --args=a=b"},
        {"ID=rhel", "dnf upgrade kernel", "grubby --update-kernel=ALL --args=a=b"},
        {"ID=arch", "pacman -Syu linux", "add a=b to the kernel's command line"},
    };
    Error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        const Platform host = host_of(cases[i][0]);

        remedy_landlock(&err, &host, 0, "6.12");
        assert_contains(err.mend, cases[i][1]);
        remedy_boot_flag(&err, &host, "to try", "a=b");
        assert_contains(err.mend, cases[i][2]);
    }

    Platform host = host_of("ID=debian");

    remedy_landlock(&err, &host, EOPNOTSUPP, "5.19");
    assert_contains(err.mend, "lsm=");
    host.is_filtered = true;
    remedy_landlock(&err, &host, ENOSYS, "5.19");
    assert_contains(err.mend, "landlock_*");
}

static void a_command_is_whole_or_absent(void **state)
{
    AUTO_FREE char *odd = remedy_quote("/my drive/it's $HOME");
    AUTO_FREE char *plain = remedy_quote("/usr/share/a-b_c.d");
    Error err;

    (void)state;
    assert_string_equal(odd, "'/my drive/it'\\''s $HOME'");
    assert_string_equal(plain, "/usr/share/a-b_c.d");
    remedy_run(&err, NULL, "to close it", "chmod 700 /%0600d", 0);
    assert_null(remedy_command(err.mend));
    assert_contains(err.mend, "to close it");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_take_their_nearest_ancestor),
        cmocka_unit_test(each_family_has_a_command_for_each_need),
        cmocka_unit_test(root_is_not_told_to_use_sudo),
        cmocka_unit_test(a_failure_to_make_namespaces_is_traced_to_its_cause),
        cmocka_unit_test(kernels_and_boot_flags_follow_the_distribution),
        cmocka_unit_test(a_command_is_whole_or_absent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
