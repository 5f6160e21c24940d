#pragma once

#include "base/error.h"

/* Whether this process can open /dev/fuse. The error has the mend. */
int fuse_check_device(Error *err);
