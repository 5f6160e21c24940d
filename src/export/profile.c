#include "export/profile.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/json.h"
#include "plan/seccomp.h"
#include "plan/seccomp/oci.h"
#include "policy/reference.h"

enum {
    PROFILE_MAX_BYTES = 4 * 1024 * 1024
};

int profile_check(const Policy *policy, ExportReport *report, char **ret_text, Error *err)
{
    const char *path = policy->seccomp.profile;
    AUTO_FREE char *text = NULL;
    SeccompFilter filter = {0};

    if (path && reference_is_in(path)) {
        error_fill(err, EINVAL, "the path of seccomp.profile holds a variable");
        return error_mend(err, "write it out: an export carries the profile's content");
    }
    if ((path && file_read(AT_FDCWD, path, PROFILE_MAX_BYTES, &text, NULL, err) < 0) ||
        seccomp_filter_make(&policy->seccomp, text, &filter, err) < 0)
        return -1;
    for (size_t i = 0; i < filter.warnings.count; i++)
        strlist_add_once(&report->warnings, filter.warnings.items[i]);
    seccomp_filter_clear(&filter);
    *ret_text = TAKE_PTR(text);
    return 0;
}

char *profile_write(const Policy *policy, ExportReport *report)
{
    AUTO_FREE char *own = NULL;
    AUTO_JSON json_t *profile = NULL;
    Error err;

    if (profile_check(policy, report, &own, &err) < 0 ||
        seccomp_oci_profile(&policy->seccomp, own, &profile, &err) < 0) {
        problems_add(&report->problems, &err);
        return NULL;
    }

    AUTO_FREE char *text = must_have(json_dumps(profile, JSON_INDENT(2)));

    return xasprintf("%s\n", text);
}
