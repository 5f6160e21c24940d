/* What npm, pnpm and uv take for a package: a name with a version, an address, or a path. */
#pragma once

#include "policy/runner.h"

/* Returns NULL, or why the text is not understood. Either way the caller clears `ret`. */
const char *spec_parse(RunnerTool tool, const char *text, PackageSpec *ret);
void spec_clear(PackageSpec *spec);

/* A copy in which no address has a user name or password. */
char *without_credentials(const char *text);
