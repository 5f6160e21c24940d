/* What the back ends share that leave the server in the host's own file tree. */
#pragma once

#include "backend/sandbox.h"

/* As sandbox_spawn, with the run's temporary folders, and a view from the host's /proc. */
int in_place_spawn(const Plan *plan, const Launch *launch, SandboxExec exec, Sandbox *ret,
                   Error *err);
