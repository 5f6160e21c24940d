/* Puts guards back.
 *
 * A guard is a mount on a file, and the kernel drops it when the host replaces that file, as git
 * does with .git/config and editors do with everything. The keeper is a process that sits in the
 * sandbox's mount namespace, outside its PID namespace, and mounts the guard again on the new file.
 * Of the server's making it reads only the names of new files. */
#pragma once

#include "backend/sandbox.h"
#include "base/helper.h"

/* Call it before the server starts. Starts nothing for a plan without guards. Call keeper_end
 * whether or not it succeeds. Its socket is readable when there is news. */
int keeper_start(const Plan *plan, const Sandbox *sandbox, Helper *keeper, Error *err);

/* Gives the guard that was put back, and whether its path had been free for the server to take.
 * On failure a guard is off, and the server must be ended. */
int keeper_read(const Helper *keeper, const Plan *plan, const Mount **ret, bool *ret_was_absent,
                Error *err);

/* The kernel takes some milliseconds to drop the keeper's watches, so it can be told to go ahead of
 * keeper_end, which waits for that. */
void keeper_dismiss(Helper *keeper);
void keeper_end(Helper *keeper);
