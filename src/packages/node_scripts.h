/* Install scripts. Each package's run in sandboxes that can write only that package. */
#pragma once

#include "packages/step.h"

int node_scripts_run(Installer *installer, Error *err);

/* What npm and pnpm need in every step; in a build, also the headers of this Node. */
void node_step_prepare(const Installer *installer, Step *step);
