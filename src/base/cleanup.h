/* Variables that release what they own on leaving their scope, and ways to hand ownership on. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))

/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. */
static inline void close_fd(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        (void)close(*fd); /* Linux frees the descriptor whatever close returns. */
    *fd = -1;
    errno = saved;
}

static inline void free_pointee(void *pointer)
{
    free(*(void **)pointer);
}

static inline void close_dir(DIR **dir)
{
    if (*dir)
        (void)closedir(*dir);
}

#define AUTO_CLOSE __attribute__((cleanup(close_fd), unused))
#define AUTO_FREE __attribute__((cleanup(free_pointee), unused))
#define AUTO_CLOSEDIR __attribute__((cleanup(close_dir)))

static inline int take_fd(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

#define TAKE_PTR(pointer)                       \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })
