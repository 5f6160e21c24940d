/* Install scripts. Each package's run in sandboxes that can write only that package. */
#pragma once

#include "packages/node_modules.h"
#include "packages/step.h"

/* Whether the runner would run something of this package's at its install. */
bool node_package_has_work(const Installer *installer, const NodePackage *package);

int node_scripts_run(Installer *installer, Error *err);

/* What npm and pnpm need in every step; in a build, also the headers of this Node. */
void node_step_prepare(const Installer *installer, Step *step);
