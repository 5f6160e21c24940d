#pragma once

#include "backend/stage.h"
#include "base/strlist.h"

/* The options that make the plan's sandbox. They refer to descriptors, which this opens and leaves
 * to be inherited, so it is for the forked child. With `stage->makes_tmpfs`, only options that
 * bubblewrap 0.4 knows are used. */
int bubblewrap_args(const Stage *stage, StrList *args, Error *err);
