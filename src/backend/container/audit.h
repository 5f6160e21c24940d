/* A look at a container from outside, before its first process is told anything. An image's links
 * can lead a mount astray, and an engine's settings can add mounts and devices. Init then sees to
 * it that all of the plan is there; this, that each mount has landed and that nothing else is
 * there. */
#pragma once

#include "backend/container/fit.h"

/* `init` is as the host numbers it. Also warns of a grant that the server's user cannot use. */
int audit_container(const Engine *engine, const Fit *fit, pid_t init, const Notifier *notifier,
                    Error *err);
