#include "plan/remedy.h"

#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "base/text.h"

#define COMMAND_INTRO ", run: "
#define APPARMOR_FOLDER "/etc/apparmor.d/"

#define SUDO "sudo "
#define APT "sudo apt install "
#define DNF "sudo dnf install "
#define PACMAN "sudo pacman -S "

/* By DistroFamily. */
static const struct {
    const char *name;
    const char *commands[DISTRO_OTHER];
    bool is_in_epel;
} PACKAGES[NEED_COUNT] = {
#define EVERYWHERE(package)                                                \
    {                                                                      \
        APT package, APT package, DNF package, DNF package, PACMAN package \
    }
    [NEED_BUBBLEWRAP] = {.name = "bubblewrap", EVERYWHERE("bubblewrap")},
    [NEED_FIREJAIL] = {.name = "firejail", EVERYWHERE("firejail"), .is_in_epel = true},
    [NEED_FUSE] = {.name = "FUSE 3", EVERYWHERE("fuse3")},
    [NEED_NPM] = {.name = "npm", EVERYWHERE("nodejs npm")},
    [NEED_PODMAN] = {.name = "Podman",
                     {APT "podman uidmap", APT "podman uidmap", DNF "podman", DNF "podman",
                      PACMAN "podman"}},
    [NEED_PNPM] = {.name = "pnpm",
                   {"sudo npm install -g pnpm", "sudo npm install -g pnpm", DNF "pnpm",
                    "sudo npm install -g pnpm", PACMAN "pnpm"}},
    [NEED_UV] = {.name = "uv",
                 {APT "pipx && pipx install uv", APT "pipx && pipx install uv", DNF "uv", DNF "uv",
                  PACMAN "uv"},
                 .is_in_epel = true},
    [NEED_LIBSECCOMP] = {.name = "libseccomp",
                         {APT "libseccomp2", APT "libseccomp2", DNF "libseccomp", DNF "libseccomp",
                          PACMAN "libseccomp"}},
    [NEED_USER_BUS] = {.name = "systemd's user session",
                       {APT "dbus-user-session libpam-systemd",
                        APT "dbus-user-session libpam-systemd", DNF "systemd-pam",
                        DNF "systemd-pam", PACMAN "systemd"}},
};

static Platform or_this_host(const Platform *platform)
{
    Platform found;

    if (platform)
        return *platform;
    platform_find(&found);
    return found;
}

char *remedy_quote(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789/._-+=,:@";
    AUTO_STRLIST StrList pieces = {0};

    if (*word && !word[strspn(word, plain)])
        return xstrdup(word);
    for (; *word; word++)
        strlist_take(&pieces, *word == '\'' ? xstrdup("'\\''") : xstrndup(word, 1));

    AUTO_FREE char *inside = strlist_join(&pieces, "");

    return xasprintf("'%s'", inside);
}

/* Root needs none, and a container seldom has it. */
static void drop_sudo(char *command)
{
    for (char *at = command; (at = strstr(at, SUDO));) {
        if (at == command || at[-1] == ' ')
            memmove(at, at + strlen(SUDO), strlen(at + strlen(SUDO)) + 1);
        else
            at++;
    }
}

int remedy_run(Error *err, const Platform *platform, const char *advice, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *command = xvasprintf(format, args);
    va_end(args);
    if (platform ? platform->is_root : geteuid() == 0)
        drop_sudo(command);
    /* Half a command could do harm. */
    if (!text_format(err->mend, sizeof err->mend, "%s" COMMAND_INTRO "%s", advice, command))
        return error_mend(err, "%s, see the manual's page on doctor", advice);
    return -1;
}

const char *remedy_command(const char *mend)
{
    const char *intro = strstr(mend, COMMAND_INTRO);

    return intro ? intro + strlen(COMMAND_INTRO) : NULL;
}

int remedy_install(Error *err, const Platform *platform, Need need)
{
    const Platform host = or_this_host(platform);
    const Distro *distro = &host.distro;
    AUTO_FREE char *advice = xasprintf("to install %s", PACKAGES[need].name);

    if (distro->family == DISTRO_OTHER)
        return error_mend(err, "install %s with this system's package manager",
                          PACKAGES[need].name);

    const char *command = PACKAGES[need].commands[distro->family];

    if (distro->family != DISTRO_RHEL || !PACKAGES[need].is_in_epel)
        return remedy_run(err, &host, advice, "%s", command);
    /* RHEL itself has no package that switches EPEL on. */
    if (text_equal(distro->id, "rhel"))
        return remedy_run(err, &host, "to install it from EPEL, once that is switched on", "%s",
                          command);
    return remedy_run(err, &host, advice, DNF "epel-release && %s", command);
}

int remedy_apparmor(Error *err, const Platform *platform)
{
    static const char advice[] = "AppArmor keeps bwrap from using user namespaces; to load a "
                                 "profile that allows it";
    /* Two profiles for one program cancel each other, so one that is there is loaded again. */
    static const char *const present[] = {APPARMOR_FOLDER "bwrap-userns-restrict",
                                          APPARMOR_FOLDER APPARMOR_PROFILE_NAME};

    for (size_t i = 0; i < ARRAY_LEN(present); i++)
        if (access(present[i], F_OK) == 0)
            return remedy_run(err, platform, advice, "sudo apparmor_parser -r %s", present[i]);

    AUTO_FREE char *ours = platform_own_data(APPARMOR_PROFILE_NAME);

    if (!ours)
        return remedy_run(err, platform, advice,
                          APT "apparmor-profiles && sudo install -m 644 "
                              "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict "
                              "%s && sudo apparmor_parser -r %s",
                          APPARMOR_FOLDER, present[0]);

    AUTO_FREE char *quoted = remedy_quote(ours);

    return remedy_run(err, platform, advice,
                      "sudo install -m 644 %s %s && sudo apparmor_parser -r %s", quoted,
                      APPARMOR_FOLDER, present[1]);
}

static int remedy_container(Error *err, const Platform *host, const char *obstacle)
{
    return error_mend(err,
                      "%s: use --isolation landlock, which needs no namespace, or start the "
                      "container with %s",
                      obstacle,
                      host->container == CONTAINER_PODMAN
                          ? "--security-opt unmask=ALL --security-opt apparmor=unconfined"
                          : "--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
                            "--security-opt systempaths=unconfined");
}

static int remedy_sysctl(Error *err, const Platform *host, const char *setting)
{
    return remedy_run(err, host,
                      host->container ? "to allow user namespaces, on the container's host"
                                      : "to allow user namespaces",
                      "echo %s | sudo tee -a /etc/sysctl.d/99-userns.conf && sudo sysctl -w %s",
                      setting, setting);
}

int remedy_namespaces(Error *err, const Platform *platform, const char *symptom)
{
    const Platform host = or_this_host(platform);
    bool lacks_capabilities = strstr(symptom, "uid map") || strstr(symptom, "RTM_NEWADDR");

    if (!host.has_user_namespaces)
        return error_mend(err, "boot a kernel with CONFIG_USER_NS, or use --isolation landlock");
    if (host.max_user_namespaces == 0)
        return remedy_sysctl(err, &host, "user.max_user_namespaces=15000");
    if (host.unprivileged_userns_clone == 0 && !host.is_root)
        return remedy_sysctl(err, &host, "kernel.unprivileged_userns_clone=1");
    if (strstr(symptom, "mount proc"))
        return remedy_container(err, &host, "parts of /proc are masked here, as in a container");
    if (lacks_capabilities && !(host.container && host.is_filtered))
        return remedy_apparmor(err, &host);
    if (!lacks_capabilities && !strstr(symptom, "namespace") && !strstr(symptom, "/ slave"))
        return -1;
    if (host.container)
        return remedy_container(err, &host,
                                "this container's seccomp or AppArmor profile forbids namespaces");
    if (host.is_filtered)
        return error_mend(err, "a seccomp filter around mcpcage forbids namespaces, as systemd's "
                               "RestrictNamespaces= does: lift it, or use --isolation landlock");
    if (host.apparmor_restricts_userns > 0)
        return remedy_apparmor(err, &host);
    return error_mend(err, "a chroot, a security module or user.max_user_namespaces forbids "
                           "another user namespace: lift that, or use --isolation landlock");
}

int remedy_boot_flag(Error *err, const Platform *platform, const char *purpose, const char *flag)
{
    const Platform host = or_this_host(platform);
    AUTO_FREE char *advice = xasprintf("%s from the next boot on", purpose);

    switch (host.container ? DISTRO_OTHER : host.distro.family) {
    case DISTRO_DEBIAN:
    case DISTRO_UBUNTU:
        return remedy_run(err, &host, advice,
                          "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX %s\"' | sudo tee -a "
                          "/etc/default/grub.d/mcpcage.cfg && sudo update-grub",
                          flag);
    case DISTRO_FEDORA:
    case DISTRO_RHEL:
        return remedy_run(err, &host, advice, "sudo grubby --update-kernel=ALL --args=%s", flag);
    default: /* Arch has no boot loader of its own. */
        return error_mend(err, "%s, add %s to the kernel's command line in the host's boot loader",
                          purpose, flag);
    }
}

int remedy_kernel(Error *err, const Platform *platform, const char *version)
{
    const Platform found = or_this_host(platform);
    const Platform *host = &found;
    AUTO_FREE char *advice = xasprintf("that takes Linux %s; to get the newest kernel that this "
                                       "release has, for the next boot",
                                       version);
    const Distro *distro = &host->distro;
    bool is_6_12_enough = strverscmp(version, "6.12") <= 0;
    struct utsname system;

    if (host->container)
        return error_mend(err, "that takes Linux %s on the container's host", version);
    if (text_equal(distro->id, "debian") && text_equal(distro->version, "12") && is_6_12_enough &&
        uname(&system) == 0)
        return remedy_run(err, host, advice, APT "linux-image-6.12-%s",
                          text_equal(system.machine, "aarch64") ? "arm64" : "amd64");
    /* Only the long-term releases, of April in even years, have a line of newer kernels. */
    if (text_equal(distro->id, "ubuntu") && text_ends_with(distro->version, ".04") &&
        strtol(distro->version, NULL, 10) % 2 == 0)
        return remedy_run(err, host, advice, APT "linux-generic-hwe-%.5s", distro->version);
    if (distro->family == DISTRO_FEDORA || distro->family == DISTRO_RHEL)
        return remedy_run(err, host, advice, "sudo dnf upgrade kernel");
    if (distro->family == DISTRO_ARCH)
        return remedy_run(err, host, advice, "sudo pacman -Syu linux");
    return error_mend(err, "that takes Linux %s, and so a later release of this system", version);
}

int remedy_landlock(Error *err, const Platform *platform, int cause, const char *linux_version)
{
    const Platform host = or_this_host(platform);

    if (cause == EOPNOTSUPP) {
        /* The flag replaces the list, so it must repeat the modules that are on. */
        AUTO_FREE char *modules = platform_read_line("/sys/kernel/security/lsm");

        if (!modules)
            return error_mend(err, "to switch Landlock on, add it to the list behind lsm= on the "
                                   "host kernel's command line");

        AUTO_FREE char *flag = xasprintf("lsm=landlock,%s", modules);

        return remedy_boot_flag(err, &host, "to switch Landlock on", flag);
    }
    if (cause && host.is_filtered)
        return error_mend(err,
                          "the seccomp profile around mcpcage must allow the three landlock_* "
                          "calls, as those of current Docker and Podman do, on Linux %s or later",
                          linux_version);
    return remedy_kernel(err, &host, linux_version);
}

int remedy_delegation(Error *err, const Platform *platform)
{
    return remedy_run(err, platform, "to have systemd delegate them from the next login on",
                      "sudo mkdir -p /etc/systemd/system/user@.service.d && printf "
                      "'[Service]\\nDelegate=cpu io memory pids\\n' | sudo tee "
                      "/etc/systemd/system/user@.service.d/mcpcage.conf && sudo systemctl "
                      "daemon-reload");
}

int remedy_docker_daemon(Error *err, const Platform *platform)
{
    if (strcasestr(err->message, "permission denied"))
        return error_mend(err, "use Podman, which needs no privilege; joining the group docker "
                               "also works, and is as good as being root");
    if (access("/run/systemd/system", F_OK) < 0 || getenv("DOCKER_HOST"))
        return error_mend(err, "start its daemon, or use Podman, which has none");
    return remedy_run(err, platform, "to start its daemon", "sudo systemctl start docker");
}
