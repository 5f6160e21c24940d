#include "store/server_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>

#include "base/clock.h"

enum {
    LOCK_TIMEOUT_MS = 30000
};

bool server_lock_try(const ServerStore *store, ServerLock lock, short type)
{
    struct flock byte = {.l_type = type, .l_whence = SEEK_SET, .l_start = lock, .l_len = 1};

    return fcntl(store->lock_fd, F_OFD_SETLK, &byte) == 0;
}

/* The kernel has no wait for a lock with a time limit. */
int server_lock_take(const ServerStore *store, ServerLock lock, short type, Error *err)
{
    uint64_t deadline = clock_now_ms() + LOCK_TIMEOUT_MS;

    while (!server_lock_try(store, lock, type)) {
        if ((errno != EAGAIN && errno != EACCES) || clock_now_ms() > deadline)
            return error_errno(err, "cannot lock the server's folder");
        (void)nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return 0;
}

bool server_lock_is_held(const ServerStore *store, ServerLock lock)
{
    struct flock byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = lock, .l_len = 1};

    return fcntl(store->lock_fd, F_OFD_GETLK, &byte) < 0 || byte.l_type != F_UNLCK;
}
