#include "plan/configs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/path_record.h"
#include "plan/resolve.h"

int configs_read(const char *store, StrList *paths, Error *err)
{
    AUTO_FREE char *file = path_join(store, CONFIGS_RECORD);
    struct stat status;

    /* A store that is out of reach stops the start later, with a better message. */
    if (lstat(file, &status) < 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
        return 0;
    if (path_record_read(AT_FDCWD, file, paths, err) == 0)
        return 0;
    error_add_context(err, "cannot tell which config files to hide");
    return error_mend_if_none(
        err,
        "restore that file, or remove it: each config file is then hidden again from its next use");
}

char *configs_doubt(char *store, const char *real)
{
    AUTO_FREE char *area = territory_around(&(Territory){.store = store}, real);

    if (!area)
        return NULL;
    return xasprintf("an earlier server could write %s, so check that it says what you mean; from "
                     "now on it is hidden from every server",
                     real);
}
