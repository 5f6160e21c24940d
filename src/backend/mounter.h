/* Makes FUSE mounts for a server, which has neither the capability nor the system calls for it.
 *
 * The mounter is a process that sits in the sandbox's mount namespace, outside its PID namespace.
 * It takes requests of a fixed size (base/fuse_protocol.h), and never a descriptor, since merely
 * closing a FUSE file waits for its daemon. When the supervisor's socket closes, it cuts every
 * connection, so that the sandbox can die. */
#pragma once

#include "backend/sandbox.h"
#include "base/helper.h"

/* Call it before the server starts. Starts nothing unless the policy asks for FUSE. Call
 * mounter_end whether or not it succeeds. Its socket is readable when there is news. */
int mounter_start(const Plan *plan, const Sandbox *sandbox, Helper *mounter, Error *err);

/* Passes on one piece of news. On failure the mounter has died, and the server must be ended. */
int mounter_report(const Helper *mounter, const Notifier *notifier, Error *err);

/* Call it before sandbox_end. May be called again. */
void mounter_end(Helper *mounter);
