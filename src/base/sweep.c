#include "base/sweep.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/text.h"

void sweep_narrow(StrList *names, const char *own)
{
    if (names->count <= SWEEP_SHARE)
        return;

    size_t first = strtoul(random_hex(7).text, NULL, 16);
    size_t taken[2] = {0};
    StrList kept = {0};

    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[(first + i) % names->count];

        if (taken[text_starts_with(name, own)]++ < SWEEP_SHARE)
            strlist_add(&kept, name);
    }
    strlist_clear(names);
    *names = kept;
}

int sweep_hold_off(int folder)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};

    return fcntl(folder, F_OFD_SETLK, &lock);
}

bool sweep_is_held_off(int folder)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    return fcntl(folder, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}
