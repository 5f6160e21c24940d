/* How a process of ours gives up what it no longer needs: its capabilities, every system call that
 * is not on a list, and with Landlock the files that it does not name. The list depends on the run
 * and holds pids, so it is turned into BPF here, without libseccomp. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "base/error.h"

/* Looks at an argument's low 32 bits, so it suits only those of which the kernel takes no more. */
typedef struct {
    uint32_t index, mask, value;
} ArgumentCheck;

/* A call passes if it meets all the checks of any of its entries. */
typedef struct {
    int number;
    ArgumentCheck checks[3];
} AllowedCall;

typedef struct {
    AllowedCall *items;
    size_t count;
} AllowList;

/* clang-format off */
#define ARG_BITS(index, mask, value) {index, (uint32_t)(mask), (uint32_t)(value)}
#define ARG_IS(index, value) ARG_BITS(index, UINT32_MAX, value)
#define ARG_LACKS(index, bits) ARG_BITS(index, bits, 0)
#define CALL(name) {.number = SYS_##name}
#define CALL_IF(name, ...) {.number = SYS_##name, .checks = {__VA_ARGS__}}
#define CALL_SOCKET(family, type, protocol) \
    CALL_IF(socket, ARG_IS(0, family), ARG_BITS(1, 0xf, type), ARG_IS(2, protocol))
/* clang-format on */

#define ALLOW(list, ...)                                    \
    allow_calls((list), (const AllowedCall[]){__VA_ARGS__}, \
                sizeof((const AllowedCall[]){__VA_ARGS__}) / sizeof(AllowedCall))

void allow_calls(AllowList *list, const AllowedCall *calls, size_t count);

/* Memory that cannot be executed, clocks, the descriptors that the process has, and its own end. */
void allow_basics(AllowList *list);

/* Opening, listing and looking up files. */
void allow_opening(AllowList *list);

/* Renaming, removing and locking them. */
void allow_changing(AllowList *list);

/* Keeps of the capabilities only the mask `kept`, and loads the list, which it empties. A call that
 * is not on it gets ENOSYS, so that a library falls back to an older one, and one that fails its
 * checks gets EPERM. For a process with one thread. */
int confine_to_calls(AllowList *list, uint32_t kept, Error *err);

/* Files that a process may still use. A path that does not exist is passed over. */
typedef struct {
    const char *const *readable; /* Each ends with NULL, or is NULL. */
    const char *const *sockets;
    bool uses_tcp;
} Reach;

/* Does as much as this kernel's Landlock can, which may be nothing. Landlock also keeps the process
 * from the memory, descriptors and counters of every other, the server's included. */
int confine_to_files(const Reach *reach, Error *err);
