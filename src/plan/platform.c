#include "plan/platform.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

enum {
    MAX_FILE = 64 << 10
};

static const char *const FAMILY_NAMES[] = {
    [DISTRO_DEBIAN] = "debian", [DISTRO_UBUNTU] = "ubuntu", [DISTRO_FEDORA] = "fedora",
    [DISTRO_RHEL] = "rhel",     [DISTRO_ARCH] = "arch",     [DISTRO_OTHER] = "other",
};

const char *distro_family_name(DistroFamily family)
{
    return FAMILY_NAMES[family];
}

/* Leaves `value` alone where the key is absent. */
static void copy_field(const StrList *lines, const char *key, char *value, size_t size)
{
    for (size_t i = 0; i < lines->count; i++) {
        if (!text_starts_with(lines->items[i], key))
            continue;

        const char *start = lines->items[i] + strlen(key);
        const char closer[] = {(char)(*start == '"' || *start == '\'' ? *start++ : ' '), '\0'};

        text_format(value, size, "%.*s", (int)strcspn(start, closer), start);
    }
}

static DistroFamily family_of(const StrList *ids)
{
    /* These name only Fedora as their ancestor, but have RHEL's packages. */
    static const char *const like_rhel[] = {"centos", "ol", NULL};

    for (size_t i = 0; i < ids->count; i++) {
        if (text_is_one_of(ids->items[i], like_rhel))
            return DISTRO_RHEL;
        for (DistroFamily family = 0; family < DISTRO_OTHER; family++)
            if (text_equal(ids->items[i], FAMILY_NAMES[family]))
                return family;
    }
    return DISTRO_OTHER;
}

void distro_parse(const char *text, Distro *ret)
{
    AUTO_STRLIST StrList lines = {0};
    AUTO_STRLIST StrList ids = {0};
    char ancestors[128] = "";

    *ret = (Distro){.id = "linux", .name = "Linux"};
    strlist_split(&lines, text, "\r\n");
    copy_field(&lines, "ID=", ret->id, sizeof ret->id);
    copy_field(&lines, "ID_LIKE=", ancestors, sizeof ancestors);
    copy_field(&lines, "VERSION_ID=", ret->version, sizeof ret->version);
    copy_field(&lines, "PRETTY_NAME=", ret->name, sizeof ret->name);
    strlist_add(&ids, ret->id);
    strlist_split(&ids, ancestors, " ");
    ret->family = family_of(&ids);
}

static char *read_text(const char *path)
{
    char *text = NULL;
    Error ignored;

    return file_read(AT_FDCWD, path, MAX_FILE, &text, NULL, &ignored) == 0 ? text : NULL;
}

char *platform_read_line(const char *path)
{
    char *text = read_text(path);

    if (text)
        text[strcspn(text, "\n")] = '\0';
    return text;
}

static long read_sysctl(const char *path)
{
    AUTO_FREE char *text = read_text(path);

    return text && *text ? strtol(text, NULL, 10) : SYSCTL_ABSENT;
}

static ContainerKind find_container(void)
{
    if (access("/run/.containerenv", F_OK) == 0)
        return CONTAINER_PODMAN;
    if (access("/.dockerenv", F_OK) == 0 || getenv("KUBERNETES_SERVICE_HOST"))
        return CONTAINER_DOCKER;
    return CONTAINER_NONE;
}

void platform_find(Platform *ret)
{
    AUTO_FREE char *release = read_text("/etc/os-release") ?: read_text("/usr/lib/os-release");

    *ret = (Platform){
        .container = find_container(),
        .is_root = geteuid() == 0,
        .is_filtered = prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0,
        .has_user_namespaces = access("/proc/self/uid_map", F_OK) == 0,
        .max_user_namespaces = read_sysctl("/proc/sys/user/max_user_namespaces"),
        .unprivileged_userns_clone = read_sysctl("/proc/sys/kernel/unprivileged_userns_clone"),
        .apparmor_restricts_userns =
            read_sysctl("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"),
    };
    distro_parse(release ?: "", &ret->distro);
}

static char *own_file(const char *installed_folder, const char *name)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);

    if (!self)
        return NULL;

    AUTO_FREE char *folder = path_parent(self);
    AUTO_FREE char *beside = path_join(folder, name);
    AUTO_FREE char *installed = xasprintf("%s/%s/%s", folder, installed_folder, name);

    return realpath(beside, NULL) ?: realpath(installed, NULL);
}

char *platform_own_program(const char *name)
{
    return own_file(MCPCAGE_LIBEXEC_FROM_BIN, name);
}

char *platform_own_data(const char *name)
{
    return own_file(MCPCAGE_DATA_FROM_BIN, name);
}
