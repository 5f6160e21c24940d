/* Shell scripts that set a few variables and then start the real server. */
#pragma once

#include "plan/program/finder.h"

/* Shows the runtimes that a shell script starts, and the scripts that it hands to them. This reads
 * plain commands only: what it misses is left to a grant. */
void wrapper_follow(Finder *finder, const Found *wrapper);
