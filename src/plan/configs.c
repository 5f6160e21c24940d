#include "plan/configs.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/path_record.h"

void configs_read(const char *store, StrList *paths)
{
    AUTO_FREE char *file = path_join(store, CONFIGS_RECORD);

    path_record_read(AT_FDCWD, file, paths);
}
