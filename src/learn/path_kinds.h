/* Telling apart the paths that a server tries: noise, what needs a yes, and what is never given. */
#pragma once

#include "plan/plan.h"
#include "plan/sensitive.h"

/* Whether runtimes and libraries try this by themselves, and do without it. */
bool path_is_noise(const Plan *plan, const char *path, unsigned uses);

/* Each gives the reason, or NULL. Ask about the path as it was spelled, and about the real one. */
const char *path_bar(const Plan *plan, const char *path);
const char *path_doubt(const Plan *plan, const Sensitive *known, const char *path, bool writes);
