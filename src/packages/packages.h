/* Servers that are started through npx, pnpm dlx or uvx: installed once, and then run directly. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "policy/policy.h"

/* Installs the policy's package if need be, and points the policy at its program. Any other policy
 * is left as it is. The install is kept from pruning until this process and its children end.
 *
 * Returns 0, or what `run` exits with, having shown and logged why. With `has_client`, standard
 * input and output lead to a client: its leaving ends the install, and its requests get the reason
 * for a failure. It forks, so call it before any thread is started, and once for a policy. */
int packages_make_ready(Policy *policy, bool has_client);

/* For `explain`: the same, but it installs nothing. Gives null for a command that fetches no
 * package, and else {tool, asTyped, package, version, install, summary}. */
int packages_foresee(Policy *policy, json_t **ret, Error *err);

/* Installs without running; with `update`, the newest versions that the line allows. Gives
 * {name, package, version, previousVersion, install, changed, added, removed}. */
int packages_install(const Policy *policy, bool update, json_t **ret, Error *err);

/* The package and version that this line is pinned to. Returns 1, or 0 if it is not, or -1. */
int packages_pinned(const Policy *policy, char **ret_name, char **ret_version, Error *err);
