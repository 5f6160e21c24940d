/* A sweep removes what killed processes have left in a folder. */
#pragma once

#include <stdbool.h>

#include "base/strlist.h"

enum {
    SWEEP_SHARE = 8
};

/* Keeps of `names` a random SWEEP_SHARE that begin with `own`, and as many of the others. To look
 * at every run would make the starts of many servers cost the square of their number. */
void sweep_narrow(StrList *names, const char *own);

/* For work that looks abandoned until it is done. It lasts while `folder` is open. It is a read
 * lock, and a folder cannot be locked for writing, so nobody ever waits. */
int sweep_hold_off(int folder);

/* By anyone else. If not, then nobody is still at work on a name that was listed before. */
bool sweep_is_held_off(int folder);
