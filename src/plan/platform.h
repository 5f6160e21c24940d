/* What kind of host this is, as far as that decides how a gap is mended. No start that works reads
 * any of it. */
#pragma once

#include <stdbool.h>

typedef enum {
    DISTRO_DEBIAN,
    DISTRO_UBUNTU,
    DISTRO_FEDORA,
    DISTRO_RHEL,
    DISTRO_ARCH,
    DISTRO_OTHER,
} DistroFamily;

typedef struct {
    DistroFamily family; /* A derivative has that of its nearest ancestor. */
    char id[32], version[32], name[128];
} Distro;

typedef enum {
    CONTAINER_NONE,
    CONTAINER_DOCKER, /* Or any other but Podman's. */
    CONTAINER_PODMAN,
} ContainerKind;

enum {
    SYSCTL_ABSENT = -1
};

typedef struct {
    Distro distro;
    ContainerKind container;
    bool is_root;
    bool is_filtered; /* mcpcage itself runs under a seccomp filter. */
    bool has_user_namespaces;
    long max_user_namespaces, unprivileged_userns_clone, apparmor_restricts_userns;
} Platform;

void platform_find(Platform *ret);

/* From the text of os-release(5). */
void distro_parse(const char *text, Distro *ret);

/* debian, ubuntu, fedora, rhel, arch or other. */
const char *distro_family_name(DistroFamily family);

/* The first line of a small file of the kernel's, or NULL. The caller frees it. */
char *platform_read_line(const char *path);

/* The real path of a file that comes with mcpcage: beside the program, as in a build folder, or
 * where it is installed. NULL if it is in neither place. The caller frees it. */
char *platform_own_program(const char *name);
char *platform_own_data(const char *name);
