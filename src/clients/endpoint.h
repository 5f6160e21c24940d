/* Where a URL leads. Pure. */
#pragma once

#include "base/strlist.h"

/* Adds HOST:PORT for each host of a URL, with the loopback as localhost, or else the path of its
 * unix socket's folder. Gives false, and adds nothing, unless that is beyond doubt: so no part of a
 * password is ever taken for a host. Without a scheme, `url` is taken for an HTTPS host. */
bool endpoints_read(const char *url, StrList *endpoints);
