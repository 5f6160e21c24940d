/* What of the user's a project's entry gets without a grant, so that it does not go unseen. */
#pragma once

#include "clients/trial.h"

/* Adds a line for each. Needs trial->policy. No value of a variable is in them. */
void exposure_find(const Site *site, const Trial *trial, StrList *warnings);
