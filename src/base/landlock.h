/* The kernel's Landlock interface. Distributions' headers lag years behind their users' kernels. */
#pragma once

#include <stdint.h>
#include <sys/syscall.h>

#ifndef SYS_landlock_create_ruleset /* The same on every architecture. */
#define SYS_landlock_create_ruleset 444
#define SYS_landlock_add_rule 445
#define SYS_landlock_restrict_self 446
#endif

enum {
    LANDLOCK_ASK_VERSION = 1,
    LANDLOCK_RULE_BENEATH = 1
};

/* The version that brought each feature. */
enum {
    LANDLOCK_ABI_REFER = 2,
    LANDLOCK_ABI_TRUNCATE = 3,
    LANDLOCK_ABI_TCP = 4,
    LANDLOCK_ABI_DEVICE_IOCTL = 5,
    LANDLOCK_ABI_SCOPES = 6,
    LANDLOCK_ABI_UNIX_PATHS = 9,
};

enum {
    ACCESS_EXECUTE = 1 << 0,
    ACCESS_WRITE_FILE = 1 << 1,
    ACCESS_READ_FILE = 1 << 2,
    ACCESS_READ_DIR = 1 << 3,
    ACCESS_REMOVE_DIR = 1 << 4,
    ACCESS_REMOVE_FILE = 1 << 5,
    ACCESS_MAKE_CHAR = 1 << 6,
    ACCESS_MAKE_DIR = 1 << 7,
    ACCESS_MAKE_REG = 1 << 8,
    ACCESS_MAKE_SOCK = 1 << 9,
    ACCESS_MAKE_FIFO = 1 << 10,
    ACCESS_MAKE_BLOCK = 1 << 11,
    ACCESS_MAKE_SYM = 1 << 12,
    ACCESS_REFER = 1 << 13,
    ACCESS_TRUNCATE = 1 << 14,
    ACCESS_DEVICE_IOCTL = 1 << 15,
    ACCESS_UNIX_PATH = 1 << 16,
};

enum {
    ACCESS_BIND_TCP = 1 << 0,
    ACCESS_CONNECT_TCP = 1 << 1
};

enum {
    SCOPE_ABSTRACT_UNIX = 1 << 0,
    SCOPE_SIGNAL = 1 << 1
};

typedef struct {
    uint64_t handled_files, handled_network, scoped;
} LandlockRuleset;

typedef struct __attribute__((packed)) {
    uint64_t allowed;
    int32_t fd;
} LandlockRule;

/* The rights on files that a version knows. */
static inline uint64_t landlock_known_access(int abi)
{
    uint64_t known = ACCESS_REFER - 1;

    if (abi >= LANDLOCK_ABI_REFER)
        known |= ACCESS_REFER;
    if (abi >= LANDLOCK_ABI_TRUNCATE)
        known |= ACCESS_TRUNCATE;
    if (abi >= LANDLOCK_ABI_DEVICE_IOCTL)
        known |= ACCESS_DEVICE_IOCTL;
    if (abi >= LANDLOCK_ABI_UNIX_PATHS)
        known |= ACCESS_UNIX_PATH;
    return known;
}
