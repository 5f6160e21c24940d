#include "base/sweep.h"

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
