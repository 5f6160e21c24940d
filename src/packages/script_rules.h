/* Whose install scripts the runner itself would run. mcpcage runs no others. */
#pragma once

#include "packages/node_modules.h"
#include "packages/step.h"

/* Learns npm's rule where that matters, and says whose scripts it leaves out. Fails where the user
 * has made that an error. Call it before the next. */
int script_rules_settle(Installer *installer, const NodePackages *packages, Error *err);

bool node_package_has_work(const Installer *installer, const NodePackage *package);
