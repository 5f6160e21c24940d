/* Each start looks for what killed runs have left. To look at every run would make the starts of
 * many servers cost the square of their number. */
#pragma once

#include "base/strlist.h"

enum {
    SWEEP_SHARE = 8
};

/* Keeps of `names` a random SWEEP_SHARE that begin with `own`, and as many of the others. */
void sweep_narrow(StrList *names, const char *own);
