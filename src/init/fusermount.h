/* mcpcage-init under the name fusermount3, which FUSE libraries run when they may not mount. It is
 * an ordinary process of the server's, with no right of its own: it asks the mounter. */
#pragma once

#include <stdbool.h>

bool fusermount_is_meant(const char *program);
int fusermount_main(int argc, char **argv);
