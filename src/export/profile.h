/* The policy's system call filter, in an export. */
#pragma once

#include "export/export.h"

/* Compiles the filter, and reports its warnings. Gives the text of seccomp.profile, or NULL. */
int profile_check(const Policy *policy, ExportReport *report, char **ret_text, Error *err);

/* The filter as an OCI profile, or NULL. */
char *profile_write(const Policy *policy, ExportReport *report);
