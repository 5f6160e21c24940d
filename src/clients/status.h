/* Whether an entry is confined, and how tightly. */
#pragma once

#include "clients/site.h"

/* One item of `status --json`, as docs/clients.md gives it. */
json_t *status_describe(const Site *site, const Tree *tree, const char *own_program);
