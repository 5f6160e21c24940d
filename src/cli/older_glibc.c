/* libevent's archive names these two, in code that mcpcage does not call. Taken from glibc, they
 * would be all that keeps a packaged mcpcage from running on a glibc before 2.36. */
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/random.h>

/* Not exported, so that a loaded library still gets glibc's. */
__attribute__((visibility("hidden"))) void arc4random_buf(void *buffer, size_t size);
__attribute__((visibility("hidden"))) uint32_t arc4random(void);

void arc4random_buf(void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = getrandom((char *)buffer + done, size - done, 0);

        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            __builtin_trap();
    }
}

uint32_t arc4random(void)
{
    uint32_t value = 0;

    arc4random_buf(&value, sizeof value);
    return value;
}
