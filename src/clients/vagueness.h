/* Where a project's entry leaves it to the client what runs, so that it cannot be vetted. A project
 * can often choose what a placeholder becomes: by a default, a setting or a file of its own. */
#pragma once

#include "clients/site.h"
#include "clients/wrapping.h"

/* Why the entry cannot be vetted, or NULL. Always NULL for a file that the user trusts. */
const char *vagueness_find(const Site *site, const Wrapping *wrapping);
