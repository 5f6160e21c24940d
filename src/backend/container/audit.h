/* Init sees to it that all of the plan is there. This sees to it that nothing else is: an engine's
 * settings can add mounts and devices to every container. */
#pragma once

#include "backend/container/fit.h"

/* `proc_fd` is the container's /proc. Also warns of a mount that the server's user cannot use. */
int audit_container(const Engine *engine, const Fit *fit, int proc_fd, pid_t init,
                    const Notifier *notifier, Error *err);
