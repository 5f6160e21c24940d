/* Node's packages: node_modules, and the links and launchers that package managers put there. */
#pragma once

#include "plan/program/finder.h"

/* Shows the installed package that a file belongs to, with its dependencies. False if the file is
 * not in a node_modules folder. */
bool node_show_package(Finder *finder, const Found *file);

/* Shows each node_modules that Node would search from a project or a script, and the packages that
 * are linked into them. */
void node_show_modules(Finder *finder, const Found *start);

/* Whether a package.json only tells Node how to read the build output around it, and so marks no
 * project. Sets `ret` to the file if it was read. */
bool node_is_build_stub(Finder *finder, const char *manifest, Found *ret);

/* Shows what one of the launchers that pnpm writes launches. False for any other shell script. */
bool node_follow_launcher(Finder *finder, const Found *script);
