/* A policy's filter as an OCI seccomp profile, which Docker, Podman and Kubernetes read. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "policy/policy.h"

/* Takes the arguments of seccomp_filter_make, and gives the same verdicts for this processor's
 * calls. Needs libseccomp. Fails where a profile's conditions on a call and the built-in ones
 * cannot be written as one rule. */
int seccomp_oci_profile(const SeccompPolicy *policy, const char *profile_text, json_t **ret,
                        Error *err);
